func.func @signs() {
  %x = util.unfoldable_constant dense<[-7, 7, 6]> : tensor<3xi8>
  %y = util.unfoldable_constant dense<2> : tensor<3xi8>
  %unsigned = arith.divui %x, %y : tensor<3xi8>
  check.expect_eq_const %unsigned, dense<[124, 3, 3]> : tensor<3xi8>
  %down = arith.floordivsi %x, %y : tensor<3xi8>
  check.expect_eq_const %down, dense<[-4, 3, 3]> : tensor<3xi8>
  %up = arith.ceildivsi %x, %y : tensor<3xi8>
  check.expect_eq_const %up, dense<[-3, 4, 3]> : tensor<3xi8>
  %wide = arith.extui %x : tensor<3xi8> to tensor<3xi32>
  check.expect_eq_const %wide, dense<[249, 7, 6]> : tensor<3xi32>
  %more = arith.cmpi ugt, %x, %y : tensor<3xi8>
  check.expect_eq_const %more, dense<true> : tensor<3xi1>
  %odd = arith.trunci %x : tensor<3xi8> to tensor<3xi1>
  check.expect_eq_const %odd, dense<[true, true, false]> : tensor<3xi1>
  func.return
}

func.func @unordered() {
  %x = util.unfoldable_constant dense<[1.0, 0x7FC00000, 3.0]> : tensor<3xf32>
  %y = util.unfoldable_constant dense<2.0> : tensor<3xf32>
  %less = arith.cmpf ult, %x, %y : tensor<3xf32>
  check.expect_eq_const %less, dense<[true, true, false]> : tensor<3xi1>
  %most = arith.maxnumf %x, %y : tensor<3xf32>
  check.expect_eq_const %most, dense<[2.0, 2.0, 3.0]> : tensor<3xf32>
  func.return
}

func.func @packed_dimension_numbers() {
  %x = util.unfoldable_constant dense<[[[1], [2], [3]]]> : tensor<1x3x1xi8>
  %w = util.unfoldable_constant dense<[[[100]], [[1]]]> : tensor<2x1x1xi8>
  %one = arith.constant dense<1> : tensor<1xi32>
  %pad = arith.constant dense<[[0, 1]]> : tensor<1x2xi32>
  %groups = arith.constant dense<1> : tensor<i32>
  %y = "tf.XlaConvV2"(%x, %w, %one, %pad, %one, %one, %groups) {dimension_numbers = "\18\01\20\02\32\01\00\40\02\50\02\5A\01\01\62\01\01", precision_config = ""} : (tensor<1x3x1xi8>, tensor<2x1x1xi8>, tensor<1xi32>, tensor<1x2xi32>, tensor<1xi32>, tensor<1xi32>, tensor<i32>) -> tensor<1x3x1xi32>
  check.expect_eq_const %y, dense<[[[102], [203], [300]]]> : tensor<1x3x1xi32>
  %table = util.unfoldable_constant dense<[5, 6, 7]> : tensor<3xi32>
  %at = arith.constant dense<[[2], [0]]> : tensor<2x1xi32>
  %found = "tf.XlaGather"(%table, %at, %one) {dimension_numbers = "\12\01\00\1A\01\00\20\01", indices_are_sorted = false} : (tensor<3xi32>, tensor<2x1xi32>, tensor<1xi32>) -> tensor<2xi32>
  check.expect_eq_const %found, dense<[7, 5]> : tensor<2xi32>
  func.return
}
