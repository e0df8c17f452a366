// The ops that are written out as others.
!x = tensor<3x1xf32>
!v = tensor<1xf32>

// The mean is 3 and the variance 14/3; with epsilon, the deviation is 4.
func.func @batch_norm() {
  %x = stablehlo.constant dense<[[1.0], [2.0], [6.0]]> : !x
  %scale = stablehlo.constant dense<2.0> : !v
  %offset = stablehlo.constant dense<10.0> : !v
  %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %offset)
      {epsilon = 11.333333 : f32, feature_index = 1 : i64} : (!x, !v, !v) -> (!x, !v, !v)
  check.expect_almost_eq_const %y, dense<[[9.0], [9.5], [11.5]]> : !x
  check.expect_almost_eq_const %variance, dense<4.666667> : !v
  %0 = "stablehlo.batch_norm_inference"(%x, %scale, %offset, %mean, %variance)
      {epsilon = 11.333333 : f32, feature_index = 1 : i64} : (!x, !v, !v, !v, !v) -> !x
  check.expect_close %0, %y, max_ulp_difference = 0 : !x, !x
  %g = stablehlo.constant dense<[[0.0], [0.0], [12.0]]> : !x
  %1:3 = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %g)
      {epsilon = 11.333333 : f32, feature_index = 1 : i64} : (!x, !v, !v, !v, !x) -> (!x, !v, !v)
  check.expect_almost_eq_const %1#0, dense<[[-1.25], [-1.625], [2.875]]> : !x
  check.expect_almost_eq_const %1#1, dense<9.0> : !v
  check.expect_almost_eq_const %1#2, dense<12.0> : !v
  return
}

!row = tensor<3xf32>
!flags = tensor<3xi1>

func.func @elementwise() {
  %x = stablehlo.constant dense<[0xFF800000, 0.5, 0x7F800000]> : !row
  %0 = chlo.is_inf %x : !row -> !flags
  check.expect_eq_const %0, dense<[true, false, true]> : !flags
  %1 = chlo.is_neg_inf %x : !row -> !flags
  %2 = chlo.is_pos_inf %x : !row -> !flags
  %3 = stablehlo.select %1, %1, %2 : !flags, !flags
  check.expect_eq %3, %0 : !flags
  %low = stablehlo.constant dense<-3.0> : tensor<f32>
  %high = stablehlo.constant dense<2.0> : tensor<f32>
  %4 = stablehlo.clamp %low, %x, %high : (tensor<f32>, !row, tensor<f32>) -> !row
  %5 = chlo.square %4 : !row -> !row
  check.expect_eq_const %5, dense<[9.0, 0.25, 4.0]> : !row
  %6 = stablehlo.custom_call @mhlo.erf(%x) {mhlo.attributes = {}} : (!row) -> !row
  check.expect_almost_eq_const %6, dense<[-1.0, 0.52, 1.0]> : !row {tolerance = 0.001 : f64}
  %7 = stablehlo.imag %x : !row
  check.expect_eq_const %7, dense<0.0> : !row
  %8 = stablehlo.broadcast %high, sizes = [3] : (tensor<f32>) -> !row
  %same = stablehlo.custom_call @check.eq(%8, %8) : (!row, !row) -> tensor<i1>
  check.expect_true(%same) : tensor<i1>
  return
}

// (1 + e)(1 - e) - 1 is -e^2, which a rounded product would lose.
func.func @fused_multiply_add() {
  %a = stablehlo.constant dense<[0x3FF0000000000001, 0x7FF0000000000000]> : tensor<2xf64>
  %b = stablehlo.constant dense<0x3FEFFFFFFFFFFFFE> : tensor<2xf64>
  %c = stablehlo.constant dense<-1.0> : tensor<2xf64>
  %0 = stablehlo.fma %a, %b, %c : tensor<2xf64>
  check.expect_eq_const %0, dense<[0xB970000000000000, 0x7FF0000000000000]> : tensor<2xf64>
  %x = stablehlo.constant dense<1.0078125> : tensor<bf16>
  %y = stablehlo.constant dense<0.9921875> : tensor<bf16>
  %z = stablehlo.constant dense<-1.0> : tensor<bf16>
  %1 = stablehlo.fma %x, %y, %z : tensor<bf16>
  check.expect_eq_const %1, dense<-0.00006103515625> : tensor<bf16>
  return
}

!f = tensor<f32>
!many = tensor<10000xf32>

func.func private @mean(%x: !many) -> !f {
  %zero = stablehlo.constant dense<0.0> : !f
  %count = stablehlo.constant dense<10000.0> : !f
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (!many, !f) -> !f
  %1 = stablehlo.divide %0, %count : !f
  return %1 : !f
}

// Each tolerance is over four standard errors of its mean.
func.func @random_numbers() {
  %shape = stablehlo.constant dense<10000> : tensor<1xi64>
  %one = stablehlo.constant dense<1.0> : !f
  %two = stablehlo.constant dense<2.0> : !f
  %uniform = stablehlo.rng %one, %two, %shape, distribution = UNIFORM : (!f, !f, tensor<1xi64>) -> !many
  %0 = stablehlo.floor %uniform : !many
  check.expect_eq_const %0, dense<1.0> : !many
  %1 = call @mean(%uniform) : (!many) -> !f
  check.expect_almost_eq_const %1, dense<1.5> : !f {tolerance = 0.012 : f64}
  %normal = stablehlo.rng %one, %two, %shape, distribution = NORMAL : (!f, !f, tensor<1xi64>) -> !many
  %2 = chlo.square %normal : !many -> !many
  %3 = call @mean(%2) : (!many) -> !f
  check.expect_almost_eq_const %3, dense<5.0> : !f {tolerance = 0.3 : f64}
  %low = stablehlo.constant dense<-3> : tensor<i32>
  %high = stablehlo.constant dense<1> : tensor<i32>
  %dice = stablehlo.rng %low, %high, %shape, distribution = UNIFORM
      : (tensor<i32>, tensor<i32>, tensor<1xi64>) -> tensor<10000xi32>
  %4 = stablehlo.convert %dice : (tensor<10000xi32>) -> !many
  %5 = call @mean(%4) : (!many) -> !f
  check.expect_almost_eq_const %5, dense<-1.5> : !f {tolerance = 0.05 : f64}
  return
}
