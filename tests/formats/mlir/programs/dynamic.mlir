// Shapes that follow from the arguments.
!m = tensor<?x?xi32>
!sizes = tensor<2xindex>

func.func @main() {
  %x = util.dynamic_shape_constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32> -> !m
  %start = util.unfoldable_constant dense<[0, 1]> : tensor<2xi64>
  call @reshaping(%x) : (!m) -> ()
  call @slicing(%x, %start) : (!m, tensor<2xi64>) -> ()
  %any = tensor.cast %x : !m to tensor<*xi32>
  call @broadcasting(%any) : (tensor<*xi32>) -> ()
  return
}

func.func private @reshaping(%x: !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : !m
  %shape = shape.shape_of %x : !m -> !sizes
  %columns = shape.get_extent %shape, %c1 : !sizes, index -> index
  %flipped = tensor.from_elements %columns, %rows : !sizes
  %0 = stablehlo.dynamic_reshape %x, %flipped : (!m, !sizes) -> !m
  check.expect_eq_const %0, dense<[[1, 2], [3, 4], [5, 6]]> : tensor<3x2xi32>
  %1 = stablehlo.dynamic_iota %flipped, dim = 1 : (!sizes) -> !m
  check.expect_eq_const %1, dense<[[0, 1], [0, 1], [0, 1]]> : tensor<3x2xi32>
  %open = arith.constant dense<[-1, 1]> : tensor<2xi64>
  %2 = stablehlo.dynamic_reshape %x, %open : (!m, tensor<2xi64>) -> !m
  check.expect_eq_const %2, dense<[[1], [2], [3], [4], [5], [6]]> : tensor<6x1xi32>
  %count = shape.num_elements %shape : !sizes -> index
  %3 = arith.muli %count, %rows : index
  %4 = arith.index_cast %3 : index to i32
  check.expect_eq_const %4, dense<12> : tensor<i32>
  return
}

func.func private @slicing(%x: !m, %start: tensor<2xi64>) {
  %ones = stablehlo.constant dense<1> : tensor<2xi64>
  %twos = stablehlo.constant dense<2> : tensor<2xi64>
  %limit = stablehlo.add %start, %twos : tensor<2xi64>
  %0 = stablehlo.real_dynamic_slice %x, %start, %limit, %ones
      : (!m, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> !m
  check.expect_eq_const %0, dense<[[2, 3], [5, 6]]> : tensor<2x2xi32>
  %1 = stablehlo.real_dynamic_slice %x, %ones, %twos, %ones
      : (!m, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> !m
  check.expect_eq_const %1, dense<5> : tensor<1x1xi32>
  %rows = stablehlo.constant dense<[1, 0]> : tensor<2xi32>
  %sizes = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %2 = "stablehlo.dynamic_gather"(%x, %rows, %sizes) {dimension_numbers = #stablehlo.gather<
      offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}
      : (!m, tensor<2xi32>, tensor<2xi32>) -> !m
  check.expect_eq_const %2, dense<[[4, 5], [1, 2]]> : tensor<2x2xi32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %3 = stablehlo.set_dimension_size %x, %one, dim = 1 : (!m, tensor<i32>) -> !m
  %zeros = stablehlo.constant dense<0> : tensor<2xi64>
  %low = stablehlo.constant dense<[0, 1]> : tensor<2xi64>
  %4 = stablehlo.dynamic_pad %3, %one, %low, %zeros, %zeros
      : (!m, tensor<i32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> !m
  check.expect_eq_const %4, dense<[[1, 1], [1, 4]]> : tensor<2x2xi32>
  return
}

func.func private @broadcasting(%x: tensor<*xi32>) {
  %row = stablehlo.constant dense<[10, 20, 30]> : tensor<3xi32>
  %column = stablehlo.constant dense<[2, 5]> : tensor<2xi32>
  %0 = chlo.broadcast_add %x, %row : (tensor<*xi32>, tensor<3xi32>) -> tensor<*xi32>
  check.expect_eq_const %0, dense<[[11, 22, 33], [14, 25, 36]]> : tensor<2x3xi32>
  %1 = chlo.broadcast_compare %x, %column {broadcast_dimensions = array<i64: 0>,
      comparison_direction = #chlo<comparison_direction GE>} : (tensor<*xi32>, tensor<2xi32>) -> tensor<*xi1>
  %seven = "chlo.constant_like"(%row) {value = 7 : i32} : (tensor<3xi32>) -> tensor<3xi32>
  %2 = chlo.broadcast_select %1, %x, %seven : (tensor<*xi1>, tensor<*xi32>, tensor<3xi32>) -> !m
  check.expect_eq_const %2, dense<[[7, 2, 3], [7, 5, 6]]> : tensor<2x3xi32>
  %a = shape.shape_of %x : tensor<*xi32> -> tensor<?xindex>
  %b = shape.const_shape [3] : tensor<1xindex>
  %witness = shape.cstr_broadcastable %a, %b : tensor<?xindex>, tensor<1xindex>
  %3 = shape.assuming %witness -> (!m) {
    %both = shape.broadcast %b, %a : tensor<1xindex>, tensor<?xindex> -> !sizes
    %4 = stablehlo.dynamic_broadcast_in_dim %row, %both, dims = [1] : (tensor<3xi32>, !sizes) -> !m
    shape.assuming_yield %4 : !m
  }
  check.expect_eq_const %3, dense<[[10, 20, 30], [10, 20, 30]]> : tensor<2x3xi32>
  return
}
