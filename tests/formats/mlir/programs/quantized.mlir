// Quantized types. The expected values are worked out from the definitions.
!half = !quant.uniform<i8:f32, 5.000000e-01:1>
!narrow = !quant.uniform<i8<-127:127>:f32, 1.0>
!byte = !quant.uniform<u8:f32, 2.500000e-01:128>
!rows = !quant.uniform<i8:f32:0, {1.0, 0.5:2}>
!sum = !quant.uniform<i32:f32, 0.125>

func.func @ties_and_limits() {
  %x = util.unfoldable_constant dense<[0.25, -0.25, 0.75, 1.25, 100.0, -1000.0]> : tensor<6xf32>
  %even = stablehlo.uniform_quantize %x : (tensor<6xf32>) -> tensor<6x!half>
  check.expect_eq_const %even, dense<[2, 0, 2, 4, 127, -128]> : tensor<6xi8>
  %away = "tfl.quantize"(%x) <{qtype = tensor<6x!half>}> : (tensor<6xf32>) -> tensor<6x!half>
  check.expect_eq_const %away, dense<[2, 0, 3, 4, 127, -128]> : tensor<6xi8>
  %back = "tfl.dequantize"(%away) : (tensor<6x!half>) -> tensor<6xf32>
  check.expect_eq_const %back, dense<[0.5, -0.5, 1.0, 1.5, 63.0, -64.5]> : tensor<6xf32>
  %narrow = stablehlo.uniform_quantize %x : (tensor<6xf32>) -> tensor<6x!narrow>
  check.expect_eq_const %narrow, dense<[0, 0, 1, 1, 100, -127]> : tensor<6xi8>
  %four = stablehlo.uniform_quantize %x : (tensor<6xf32>) -> tensor<6x!quant.uniform<i4:f32, 1.0>>
  check.expect_eq_const %four, dense<[0, 0, 1, 1, 7, -8]> : tensor<6xi8>
  %again = stablehlo.uniform_quantize %away : (tensor<6x!half>) -> tensor<6x!byte>
  check.expect_eq_const %again, dense<[130, 126, 132, 134, 255, 0]> : tensor<6xui8>
  return
}

func.func @per_axis() {
  %x = util.unfoldable_constant dense<[[1.0, -3.0, 2.0], [1.0, -3.0, 2.0]]> : tensor<2x3xf32>
  %q = stablehlo.uniform_quantize %x : (tensor<2x3xf32>) -> tensor<2x3x!rows>
  check.expect_eq_const %q, dense<[[1, -3, 2], [4, -4, 6]]> : tensor<2x3xi8>
  %turned = stablehlo.transpose %q, dims = [1, 0] : (tensor<2x3x!rows>) -> tensor<3x2x!quant.uniform<i8:f32:1, {1.0, 0.5:2}>>
  %back = stablehlo.uniform_dequantize %turned : (tensor<3x2x!quant.uniform<i8:f32:1, {1.0, 0.5:2}>>) -> tensor<3x2xf32>
  check.expect_eq_const %back, dense<[[1.0, 1.0], [-3.0, -3.0], [2.0, 2.0]]> : tensor<3x2xf32>
  // The rows change places, and their scales do not.
  %flipped = stablehlo.reverse %q, dims = [0] : tensor<2x3x!rows>
  check.expect_eq_const %flipped, dense<[[1, -3, 2], [4, -4, 6]]> : tensor<2x3xi8>
  return
}

func.func @quantized_and_hybrid_products() {
  %x = util.unfoldable_constant dense<[[1.0, -2.0]]> : tensor<1x2xf32>
  %w = stablehlo.constant() <{value = dense<[[3, 4], [6, 0]]> : tensor<2x2xi8>}> : () -> tensor<2x2x!rows>
  %hybrid = stablehlo.dot_general %x, %w, contracting_dims = [1] x [1] : (tensor<1x2xf32>, tensor<2x2x!rows>) -> tensor<1x2xf32>
  check.expect_eq_const %hybrid, dense<[[-5.0, 4.0]]> : tensor<1x2xf32>
  %q = stablehlo.uniform_quantize %x : (tensor<1x2xf32>) -> tensor<1x2x!byte>
  %sum = stablehlo.dot_general %q, %w, contracting_dims = [1] x [1] : (tensor<1x2x!byte>, tensor<2x2x!rows>) -> tensor<1x2x!sum>
  check.expect_eq_const %sum, dense<[[-40, 32]]> : tensor<1x2xi32>
  return
}

func.func @a_reduction_works_on_the_numbers() {
  %q = stablehlo.constant dense<[3, 5, 7]> : tensor<3x!half>
  %zero = stablehlo.constant dense<1> : tensor<!half>
  %sum = "stablehlo.reduce"(%q, %zero) ({
  ^bb0(%a: tensor<!half>, %b: tensor<!half>):
    %c = stablehlo.add %a, %b : tensor<!half>
    stablehlo.return %c : tensor<!half>
  }) {dimensions = array<i64: 0>} : (tensor<3x!half>, tensor<!half>) -> tensor<!half>
  check.expect_eq_const %sum, dense<13> : tensor<i8>
  %short = stablehlo.reduce(%q init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<3x!half>, tensor<!half>) -> tensor<!half>
  check.expect_eq_const %short, dense<13> : tensor<i8>
  return
}

func.func private @composite_matmul_fn_1(%x: tensor<1x2xf32>, %w: tensor<2x1xf32>) -> tensor<1x1xf32> attributes {tf_quant.composite_function} {
  %y = "tf.MatMul"(%x, %w) {attr_map = "0:transpose_a,1:transpose_b"} : (tensor<1x2xf32>, tensor<2x1xf32>) -> tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}

func.func @casts_around_a_composite_function() {
  %x = util.unfoldable_constant dense<[[1.1, -2.2]]> : tensor<1x2xf32>
  %seen = "quantfork.stats"(%x) {layerStats = dense<[0.0, 1.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x2xf32>
  check.expect_eq %seen, %x : tensor<1x2xf32>
  %qx = "quantfork.qcast"(%seen) {volatile} : (tensor<1x2xf32>) -> tensor<1x2x!byte>
  %bits = "quantfork.scast"(%qx) : (tensor<1x2x!byte>) -> tensor<1x2xi8>
  check.expect_eq_const %bits, dense<[[-124, 119]]> : tensor<1x2xi8>
  %dx = "quantfork.dcast"(%qx) : (tensor<1x2x!byte>) -> tensor<1x2xf32>
  %w = "tf.Const"() {value = dense<[[2.9], [4.2]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %qw = quant.qcast %w : tensor<2x1xf32> to tensor<2x1x!narrow>
  %dw = quant.dcast %qw : tensor<2x1x!narrow> to tensor<2x1xf32>
  %y = "tf.PartitionedCall"(%dx, %dw) {_tfl_quant_trait = "fully_quantizable", config = "", f = @composite_matmul_fn_1} : (tensor<1x2xf32>, tensor<2x1xf32>) -> tensor<1x1xf32>
  check.expect_eq_const %y, dense<-6.0> : tensor<1x1xf32>
  return
}

func.func @tflite_layers() {
  %x = util.unfoldable_constant dense<[[[[1.0], [2.0]], [[3.0], [-4.0]]]]> : tensor<1x2x2x1xf32>
  %q = "tfl.quantize"(%x) : (tensor<1x2x2x1xf32>) -> tensor<1x2x2x1x!byte>
  // The bits of 132 and 136, which stand for 1 and 2.
  %w = "tfl.pseudo_qconst"() <{qtype = tensor<1x1x2x1x!byte>, value = dense<[[[[-124], [-120]]]]> : tensor<1x1x2x1xi8>}> : () -> tensor<1x1x2x1x!byte>
  %bias = "tfl.pseudo_qconst"() <{value = dense<12> : tensor<1xi32>}> : () -> tensor<1x!sum>
  %y = "tfl.conv_2d"(%q, %w, %bias) <{dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "RELU6", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32}> : (tensor<1x2x2x1x!byte>, tensor<1x1x2x1x!byte>, tensor<1x!sum>) -> tensor<1x2x2x1x!half>
  check.expect_eq_const %y, dense<[[[[13], [8]], [[1], [1]]]]> : tensor<1x2x2x1xi8>
  %none = "tfl.no_value"() <{value}> : () -> none
  %twice = "tfl.pseudo_qconst"() <{value = dense<[[[[1, -2]]]]> : tensor<1x1x1x2xi8>}> : () -> tensor<1x1x1x2x!narrow>
  %deep = "tfl.depthwise_conv_2d"(%q, %twice, %none) <{depth_multiplier = 2 : i32, fused_activation_function = "NONE", padding = "VALID", stride_h = 2 : i32, stride_w = 1 : i32}> : (tensor<1x2x2x1x!byte>, tensor<1x1x1x2x!narrow>, none) -> tensor<1x1x2x2x!half>
  check.expect_eq_const %deep, dense<[[[[3, -3], [5, -7]]]]> : tensor<1x1x2x2xi8>
  %weights = "tfl.pseudo_qconst"() <{value = dense<[[1, 1, 1, -1], [0, 0, 0, 1]]> : tensor<2x4xi8>}> : () -> tensor<2x4x!narrow>
  %dense = "tfl.fully_connected"(%q, %weights, %none) <{fused_activation_function = "RELU", keep_num_dims = false, weights_format = "DEFAULT"}> : (tensor<1x2x2x1x!byte>, tensor<2x4x!narrow>, none) -> tensor<1x2x!half>
  check.expect_eq_const %dense, dense<[[21, 1]]> : tensor<1x2xi8>
  %edges = "tfl.pseudo_const"() <{value = dense<[[0, 0], [1, 0]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %padded = "tfl.pad"(%dense, %edges) : (tensor<1x2x!half>, tensor<2x2xi32>) -> tensor<1x3x!half>
  check.expect_eq_const %padded, dense<[[1, 21, 1]]> : tensor<1x3xi8>
  %sum = tfl.add(%padded, %padded) <{fused_activation_function = "RELU_N1_TO_1"}> : (tensor<1x3x!half>, tensor<1x3x!half>) -> tensor<1x3x!byte>
  check.expect_eq_const %sum, dense<[[128, 132, 128]]> : tensor<1x3xui8>
  return
}
