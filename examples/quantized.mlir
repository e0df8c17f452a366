// A dense layer on 8-bit operands. Its input and its result are floats.
!x = tensor<1x2x!quant.uniform<i8:f32, 0.5>>
!w = tensor<2x2x!quant.uniform<i8:f32, 0.25>>
!y = tensor<1x2x!quant.uniform<i32:f32, 0.125>>
func.func @main(%input: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %x = stablehlo.uniform_quantize %input : (tensor<1x2xf32>) -> !x
  %w = stablehlo.constant() {value = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>} : () -> !w
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (!x, !w) -> !y
  %result = stablehlo.uniform_dequantize %y : (!y) -> tensor<1x2xf32>
  return %result : tensor<1x2xf32>
}
