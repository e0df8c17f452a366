// Aliases, the generic form, and the ways to write a constant.
!pair = tensor<2xi32>
!old = type tensor<2xf32>
#ones = dense<1> : tensor<2xi32>

func.func @constants() {
  %0 = stablehlo.constant dense<"0x01000000FEFFFFFF"> : !pair
  check.expect_eq_const %0, dense<[1, // A comment with a > in it.
                                   -2]> : !pair
  %1 = "stablehlo.constant"() <{value = dense<"0x01000000"> : !pair}> : () -> !pair
  check.expect_eq_const %1, #ones
  %packed = mhlo.constant dense<"0x0501"> : tensor<9xi1>
  check.expect_eq_const %packed, dense<[1, 0, 1, 0, 0, 0, 0, 0, 1]> : tensor<9xi1>
  %full = mhlo.constant dense<"0xFF"> : tensor<20xi1>
  check.expect_eq_const %full, dense<true> : tensor<20xi1>
  %2 = arith.constant dense_resource<torch_tensor_2_torch.float32> : !old
  check.expect_eq_const %2, dense<[0x3F800000, -2.]> : !old
  %3 = stablehlo.constant dense<> : tensor<0x4xf32>
  %4 = stablehlo.constant dense<[[], []]> : tensor<2x0xf32>
  %5 = constant 3 : index
  check.expect_eq_const %5, dense<3> : tensor<i64>
  return
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_2_torch.float32: "0x040000000000803F000000C0"
    }
  }
#-}

// -----

// The same names may mean something else in another part.
!pair = tensor<2xf32>
"builtin.module"() <{sym_name = "m"}> ({
  "func.func"() <{function_type = () -> (), sym_name = "constants"}> ({
    %0 = "stablehlo.iota"() <{iota_dimension = 0 : i64}> : () -> !pair
    %1:2 = "func.call"(%0) <{callee = @"a \22name\22"}> : (!pair) -> (!pair, tensor<2xi1>)
    "check.expect_eq_const"(%1#1) <{value = dense<[true, false]> : tensor<2xi1>}> : (tensor<2xi1>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (!pair) -> (!pair, tensor<2xi1>), sym_name = "a \22name\22",
                  sym_visibility = "private"}> ({
  ^bb0(%x: !pair):
    %0 = "stablehlo.negate"(%x) {note = affine_map<(d0) -> (d0)>, unit} : (!pair) -> !pair
    // Only in the total order is -0 below 0.
    %1 = "stablehlo.compare"(%0, %x) <{comparison_direction = #stablehlo<comparison_direction LT>,
        compare_type = #stablehlo<comparison_type TOTALORDER>}> : (!pair, !pair) -> tensor<2xi1>
    %2 = "mhlo.compare"(%0, %x) {comparison_direction = #mhlo<"comparison_direction EQ">}
        : (!pair, !pair) -> tensor<2xi1>
    %3 = "stablehlo.and"(%1, %2) : (tensor<2xi1>, tensor<2xi1>) -> tensor<2xi1>
    "func.return"(%0, %3) : (!pair, tensor<2xi1>) -> ()
  }) : () -> ()
}) : () -> ()
