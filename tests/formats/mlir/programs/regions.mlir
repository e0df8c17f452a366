// The ops with a region over scalars, and those that are made of them.
!i = tensor<i32>
!row = tensor<4xi32>

func.func @reductions() {
  %x = stablehlo.constant dense<[100, 120, -3, 120]> : !row
  %zero = stablehlo.constant dense<0> : !i
  %at = stablehlo.iota dim = 0 : !row
  %0:2 = stablehlo.reduce(%x init: %zero), (%at init: %zero) across dimensions = [0]
      : (!row, !row, !i, !i) -> (!i, !i)
   reducer(%a: !i, %b: !i) (%c: !i, %d: !i) {
    %1 = stablehlo.maximum %a, %b : !i
    %2 = stablehlo.add %c, %d : !i
    stablehlo.return %1, %2 : !i, !i
  }
  check.expect_eq_const %0#0, dense<120> : !i
  check.expect_eq_const %0#1, dense<6> : !i
  // The sum is taken in the wider type of its initial value.
  %bytes = stablehlo.convert %x : (!row) -> tensor<4xi8>
  %1 = stablehlo.reduce(%bytes init: %zero) applies stablehlo.add across dimensions = [0]
      : (tensor<4xi8>, !i) -> !i
  check.expect_eq_const %1, dense<337> : !i
  %two = stablehlo.constant dense<2> : !i
  %four = stablehlo.add %two, %two : !i
  %2 = "stablehlo.map"(%x) ({
  ^bb0(%a: !i):
    %3 = func.call @sum(%a, %four) : (!i, !i) -> !i
    stablehlo.return %3 : !i
  }) {dimensions = array<i64: 0>} : (!row) -> !row
  check.expect_eq_const %2, dense<[104, 124, 1, 124]> : !row
  %size = stablehlo.constant dense<2> : tensor<1xi32>
  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %padding = stablehlo.constant dense<[[1, 0]]> : tensor<1x2xi32>
  %3 = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %zero, %size, %one, %one, %one, %padding)
      {called_computations = [@sum]}
      : (!row, !i, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1x2xi32>) -> !row
  check.expect_eq_const %3, dense<[100, 220, 117, 117]> : !row
  return
}

func.func private @sum(%a: !i, %b: !i) -> !i {
  %0 = stablehlo.add %a, %b : !i
  return %0 : !i
}

func.func @top_k() {
  %x = stablehlo.constant dense<[1.0, 7.0, -2.0, 7.0]> : tensor<4xf32>
  %values, %indices = chlo.top_k(%x, k = 3) : tensor<4xf32> -> (tensor<3xf32>, tensor<3xi32>)
  check.expect_eq_const %values, dense<[7.0, 7.0, 1.0]> : tensor<3xf32>
  check.expect_eq_const %indices, dense<[1, 3, 0]> : tensor<3xi32>
  %0:2 = stablehlo.custom_call @mhlo.topk(%x) {mhlo.attributes = {k = 1 : i64, largest = false}}
      : (tensor<4xf32>) -> (tensor<1xf32>, tensor<1xi32>)
  check.expect_eq_const %0#1, dense<2> : tensor<1xi32>
  return
}

func.func @indexing() {
  %x = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %picks = stablehlo.constant dense<[[2, 0], [1, 1]]> : tensor<2x2xi32>
  %0 = "mhlo.torch_index_select"(%x, %picks) {batch_dims = 1 : i64, dim = -1 : i64}
      : (tensor<2x3xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %0, dense<[[3, 1], [5, 5]]> : tensor<2x2xi32>
  %row = stablehlo.constant dense<[[1]]> : tensor<1x1xi32>
  %update = stablehlo.constant dense<[[7, 8, 9]]> : tensor<1x3xi32>
  %1 = "mhlo.scatter"(%x, %row, %update) ( {
  ^bb0(%old: !i, %new: !i):  // no predecessors
    "mhlo.return"(%new) : (!i) -> ()
  }) {indices_are_sorted = false, scatter_dimension_numbers = {index_vector_dim = 1 : i64,
      inserted_window_dims = dense<0> : tensor<1xi64>, scatter_dims_to_operand_dims = dense<0> : tensor<1xi64>,
      update_window_dims = dense<1> : tensor<1xi64>}}
      : (tensor<2x3xi32>, tensor<1x1xi32>, tensor<1x3xi32>) -> tensor<2x3xi32>
  check.expect_eq_const %1, dense<[[1, 2, 3], [7, 8, 9]]> : tensor<2x3xi32>
  return
}

func.func @ties_follow_the_order_of_a_transposed_window() {
  %stored = util.unfoldable_constant dense<[[0.0, 1.0], [1.0, 0.0]]> : tensor<2x2xf32>
  %x = stablehlo.transpose %stored, dims = [1, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %source = stablehlo.constant dense<5.0> : tensor<1x1xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %y = "stablehlo.select_and_scatter"(%x, %source, %zero) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %keeps = stablehlo.compare GE, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %keeps : tensor<i1>
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {window_dimensions = array<i64: 2, 2>} : (tensor<2x2xf32>, tensor<1x1xf32>, tensor<f32>) -> tensor<2x2xf32>
  check.expect_eq_const %y, dense<[[0.0, 5.0], [0.0, 0.0]]> : tensor<2x2xf32>
  func.return
}
