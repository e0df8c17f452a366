func.func @arithmetic() {
  %x = util.unfoldable_constant dense<[(3.0, 4.0), (-4.0, 0.0)]> : tensor<2xcomplex<f32>>
  %y = stablehlo.constant dense<(1.0, -2.0)> : tensor<2xcomplex<f32>>
  %product = stablehlo.multiply %x, %y : tensor<2xcomplex<f32>>
  check.expect_eq_const %product, dense<[(11.0, -2.0), (-4.0, 8.0)]> : tensor<2xcomplex<f32>>
  %quotient = stablehlo.divide %product, %y : tensor<2xcomplex<f32>>
  check.expect_eq %quotient, %x : tensor<2xcomplex<f32>>
  %root = stablehlo.sqrt %x : tensor<2xcomplex<f32>>
  check.expect_eq_const %root, dense<[(2.0, 1.0), (0.0, 2.0)]> : tensor<2xcomplex<f32>>
  %size = stablehlo.abs %x : (tensor<2xcomplex<f32>>) -> tensor<2xf32>
  check.expect_eq_const %size, dense<[5.0, 4.0]> : tensor<2xf32>
  %log = stablehlo.log %x : tensor<2xcomplex<f32>>
  %back = stablehlo.exponential %log : tensor<2xcomplex<f32>>
  check.expect_almost_eq %back, %x : tensor<2xcomplex<f32>>
  %angle = chlo.acos %x : tensor<2xcomplex<f32>> -> tensor<2xcomplex<f32>>
  %cosine = stablehlo.cosine %angle : tensor<2xcomplex<f32>>
  check.expect_almost_eq %cosine, %x : tensor<2xcomplex<f32>>
  %dot = stablehlo.dot %x, %x : (tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>) -> tensor<complex<f32>>
  check.expect_eq_const %dot, dense<(9.0, 24.0)> : tensor<complex<f32>>
  func.return
}

func.func @sorting() {
  %x = util.unfoldable_constant dense<[(2.0, 0.0), (1.0, 5.0), (1.0, 3.0)]> : tensor<3xcomplex<f32>>
  %sorted = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<complex<f32>>, %b: tensor<complex<f32>>):
    %less = stablehlo.compare LT, %a, %b : (tensor<complex<f32>>, tensor<complex<f32>>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) : (tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>>
  check.expect_eq_const %sorted, dense<[(1.0, 3.0), (1.0, 5.0), (2.0, 0.0)]> : tensor<3xcomplex<f32>>
  func.return
}

func.func @spectra() {
  %x = util.unfoldable_constant dense<[[1.0, 2.0, 3.0, 4.0], [0.0, 1.0, 0.0, 0.0]]> : tensor<2x4xf64>
  %f = stablehlo.fft %x, type = RFFT, length = [2, 4] : (tensor<2x4xf64>) -> tensor<2x3xcomplex<f64>>
  check.expect_almost_eq_const %f, dense<[[(11.0, 0.0), (-2.0, 1.0), (-3.0, 0.0)], [(9.0, 0.0), (-2.0, 3.0), (-1.0, 0.0)]]> : tensor<2x3xcomplex<f64>>
  %back = stablehlo.fft %f, type = IRFFT, length = [2, 4] : (tensor<2x3xcomplex<f64>>) -> tensor<2x4xf64>
  check.expect_almost_eq %back, %x : tensor<2x4xf64>
  func.return
}
