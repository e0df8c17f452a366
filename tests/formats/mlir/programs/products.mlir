// Matrix products and convolutions, in each spelling.
!m = tensor<2x2xi32>

func.func @dots() {
  %a = stablehlo.constant dense<[[1, 2], [3, 4]]> : !m
  %b = stablehlo.constant dense<[[5, 6], [7, 8]]> : !m
  %0 = stablehlo.dot %a, %b, precision = [DEFAULT, HIGHEST] : (!m, !m) -> !m
  check.expect_eq_const %0, dense<[[19, 22], [43, 50]]> : !m
  %1 = stablehlo.dot_general %a, %b, batching_dims = [1] x [0], contracting_dims = [0] x [1],
      algorithm = <lhs_precision_type = tf32, allow_imprecise_accumulation = false>
      : (!m, !m) -> tensor<2xi32>
  check.expect_eq_const %1, dense<[23, 46]> : tensor<2xi32>
  %2 = stablehlo.einsum %a, %b, config = "...j,jk->k..." : (!m, !m) -> !m
  check.expect_eq_const %2, dense<[[19, 43], [22, 50]]> : !m
  %3 = "mhlo.einsum"(%a, %b) {einsum_config = "ij,ik->i"} : (!m, !m) -> tensor<2xi32>
  check.expect_eq_const %3, dense<[33, 105]> : tensor<2xi32>
  %4 = stablehlo.unary_einsum %a, config = "ij->j" : (!m) -> tensor<2xi32>
  check.expect_eq_const %4, dense<[4, 6]> : tensor<2xi32>
  return
}

func.func @mixed_types() {
  %small = stablehlo.constant dense<[100, -100]> : tensor<2xi8>
  %unsigned = stablehlo.constant dense<[200, 1]> : tensor<2xui8>
  %real = stablehlo.constant dense<[0.5, 0.25]> : tensor<2xf32>
  %0 = stablehlo.dot %small, %unsigned : (tensor<2xi8>, tensor<2xui8>) -> tensor<i32>
  check.expect_eq_const %0, dense<19900> : tensor<i32>
  %1 = stablehlo.dot %small, %real : (tensor<2xi8>, tensor<2xf32>) -> tensor<bf16>
  check.expect_eq_const %1, dense<25.0> : tensor<bf16>
  return
}

func.func @ragged() {
  %x = stablehlo.constant dense<[[1], [2], [3], [4]]> : tensor<4x1xi32>
  %w = stablehlo.constant dense<[[[10]], [[100]], [[1000]]]> : tensor<3x1x1xi32>
  %sizes = stablehlo.constant dense<[1, 0, 2]> : tensor<3xi32>
  %0 = "chlo.ragged_dot"(%x, %w, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<
      lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1],
      lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}
      : (tensor<4x1xi32>, tensor<3x1x1xi32>, tensor<3xi32>) -> tensor<4x1xi32>
  check.expect_eq_const %0, dense<[[10], [2000], [3000], [0]]> : tensor<4x1xi32>
  %1 = "chlo.ragged_dot"(%x, %x, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<
      lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0], lhs_ragged_dimensions = [0]>}
      : (tensor<4x1xi32>, tensor<4x1xi32>, tensor<3xi32>) -> tensor<3x1x1xi32>
  check.expect_eq_const %1, dense<[[[1]], [[0]], [[13]]]> : tensor<3x1x1xi32>
  return
}

!image = tensor<1x1x3xi32>
!filter = tensor<2x1x2xi32>
!features = tensor<2x1x2xi32>

func.func @convolution_layouts() {
  %x = stablehlo.constant dense<[[[1, 2, 3]]]> : !image
  %w = stablehlo.constant dense<[[[1, 10]], [[-1, 0]]]> : !filter
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[o, i, 0]->[f, b, 0], window = {}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!image, !filter) -> !features
  check.expect_eq_const %0, dense<[[[21, 32]], [[-1, -2]]]> : !features
  %1 = "mhlo.convolution"(%x, %w) {dimension_numbers = #mhlo.conv<raw
      input_batch_dimension = 0, input_feature_dimension = 1, input_spatial_dimensions = [2],
      kernel_input_feature_dimension = 1, kernel_output_feature_dimension = 0,
      kernel_spatial_dimensions = [2], output_batch_dimension = 1, output_feature_dimension = 0,
      output_spatial_dimensions = [2]>} : (!image, !filter) -> !features
  check.expect_eq %0, %1 : !features
  %2 = "mhlo.convolution"(%x, %w) {dimension_numbers = {
      input_batch_dimension = 0 : i64, input_feature_dimension = 1 : i64,
      input_spatial_dimensions = dense<2> : tensor<1xi64>, kernel_input_feature_dimension = 1 : i64,
      kernel_output_feature_dimension = 0 : i64, kernel_spatial_dimensions = dense<2> : tensor<1xi64>,
      output_batch_dimension = 1 : i64, output_feature_dimension = 0 : i64,
      output_spatial_dimensions = dense<2> : tensor<1xi64>}} : (!image, !filter) -> !features
  check.expect_eq %0, %2 : !features
  %3 = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[o, i, 0]->[f, b, 0],
      window = {stride = [2], pad = [[1, 0]], reverse = [true]} : (!image, !filter) -> !features
  check.expect_eq_const %3, dense<[[[1, 23]], [[-1, -3]]]> : !features
  return
}

func @old_depthwise_filter() {
  %x = mhlo.constant dense<[[[1, 10]]]> : tensor<1x1x2xi32>
  %w = mhlo.constant dense<[[[1, 2], [3, 4]]]> : tensor<1x2x2xi32>
  %0 = "mhlo.convolution"(%x, %w) {dimension_numbers = #mhlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>,
      feature_group_count = 2 : i64} : (tensor<1x1x2xi32>, tensor<1x2x2xi32>) -> tensor<1x1x4xi32>
  check.expect_eq_const %0, dense<[[[1, 2, 30, 40]]]> : tensor<1x1x4xi32>
  return
}
