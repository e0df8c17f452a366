module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @unary(%arg0: tensor<7xf32> {tf._user_specified_name = "x"}) -> (tensor<*xf32>, tensor<*xi1>, tensor<*xi1>, tensor<*xi1>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %cst_0 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<7xf32>}> : () -> tensor<7xf32>
    %0 = "tf.Abs"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %1 = "tf.AddV2"(%0, %cst) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
    %2 = "tf.Acosh"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.Digamma"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Lgamma"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %5 = "tf.Log"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.Log1p"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %7 = "tf.Asinh"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %8 = "tf.Atan"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %9 = "tf.Ceil"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %10 = "tf.Cos"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %11 = "tf.Cosh"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %12 = "tf.Elu"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %13 = "tf.Erf"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %14 = "tf.Erfc"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %15 = "tf.Exp"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %16 = "tf.Expm1"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %17 = "tf.Floor"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %18 = "tf.Floor"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %19 = "tf.Log"(%18) : (tensor<*xf32>) -> tensor<*xf32>
    %20 = "tf.IsNan"(%19) : (tensor<*xf32>) -> tensor<*xi1>
    %21 = "tf.Identity"(%20) : (tensor<*xi1>) -> tensor<*xi1>
    %22 = "tf.Floor"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %23 = "tf.Log"(%22) : (tensor<*xf32>) -> tensor<*xf32>
    %24 = "tf.IsInf"(%23) : (tensor<*xf32>) -> tensor<*xi1>
    %25 = "tf.Identity"(%24) : (tensor<*xi1>) -> tensor<*xi1>
    %26 = "tf.Floor"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %27 = "tf.Log"(%26) : (tensor<*xf32>) -> tensor<*xf32>
    %28 = "tf.IsFinite"(%27) : (tensor<*xf32>) -> tensor<*xi1>
    %29 = "tf.Identity"(%28) : (tensor<*xi1>) -> tensor<*xi1>
    %30 = "tf.LeakyRelu"(%arg0) <{alpha = 2.000000e-01 : f32}> : (tensor<7xf32>) -> tensor<*xf32>
    %31 = "tf.LogSoftmax"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %32 = "tf.Neg"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %33 = "tf.Reciprocal"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %34 = "tf.Rint"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %35 = "tf.Round"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %36 = "tf.Selu"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %37 = "tf.Sigmoid"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %38 = "tf.Sign"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %39 = "tf.Sin"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %40 = "tf.Sinh"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %41 = "tf.Softplus"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %42 = "tf.Softsign"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %43 = "tf.Square"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %44 = "tf.StopGradient"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %45 = "tf.Tan"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %46 = "tf.Tanh"(%arg0) : (tensor<7xf32>) -> tensor<*xf32>
    %47 = "tf.Acos"(%46) : (tensor<*xf32>) -> tensor<*xf32>
    %48 = "tf.Asin"(%46) : (tensor<*xf32>) -> tensor<*xf32>
    %49 = "tf.Atanh"(%46) : (tensor<*xf32>) -> tensor<*xf32>
    %50 = "tf.Erfinv"(%46) : (tensor<*xf32>) -> tensor<*xf32>
    %cst_1 = "tf.Const"() <{value = dense<0.000000e+00> : tensor<7xf32>}> : () -> tensor<7xf32>
    %51 = "tf.Pack"(%7, %8, %9, %10, %11, %13, %14, %15, %16, %17, %32, %34, %35, %37, %38, %39, %40, %43, %45, %33, %41, %12, %36, %42, %30, %cst_1, %cst_0, %44, %31, %47, %48, %49, %50, %2, %3, %4, %5, %6) <{axis = 0 : i64}> : (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<7xf32>, tensor<7xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %52 = "tf.Identity"(%51) : (tensor<*xf32>) -> tensor<*xf32>
    return %52, %21, %25, %29 : tensor<*xf32>, tensor<*xi1>, tensor<*xi1>, tensor<*xi1>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @binary(%arg0: tensor<2x1x3xf32> {tf._user_specified_name = "x"}, %arg1: tensor<4x1xf32> {tf._user_specified_name = "y"}) -> (tensor<*xf32>, tensor<*xi1>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x,y", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %cst_0 = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %cst_1 = "tf.Const"() <{value = dense<5.000000e-01> : tensor<f32>}> : () -> tensor<f32>
    %cst_2 = "tf.Const"() <{value = dense<-5.000000e-01> : tensor<f32>}> : () -> tensor<f32>
    %0 = "tf.Abs"(%arg0) : (tensor<2x1x3xf32>) -> tensor<*xf32>
    %1 = "tf.Greater"(%arg0, %cst) : (tensor<2x1x3xf32>, tensor<f32>) -> tensor<*xi1>
    %2 = "tf.Greater"(%arg0, %cst_0) : (tensor<2x1x3xf32>, tensor<f32>) -> tensor<*xi1>
    %3 = "tf.Mul"(%arg0, %arg0) : (tensor<2x1x3xf32>, tensor<2x1x3xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%arg0, %arg0) : (tensor<2x1x3xf32>, tensor<2x1x3xf32>) -> tensor<*xf32>
    %5 = "tf.AddV2"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %6 = "tf.Atan2"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %7 = "tf.Equal"(%arg0, %arg1) <{incompatible_shape_error = true}> : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xi1>
    %8 = "tf.FloorMod"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %9 = "tf.Greater"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xi1>
    %10 = "tf.SelectV2"(%9, %arg0, %arg1) : (tensor<*xi1>, tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %11 = "tf.GreaterEqual"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xi1>
    %12 = "tf.Less"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xi1>
    %13 = "tf.LogicalNot"(%12) : (tensor<*xi1>) -> tensor<*xi1>
    %14 = "tf.LogicalAnd"(%12, %1) : (tensor<*xi1>, tensor<*xi1>) -> tensor<*xi1>
    %15 = "tf.LogicalOr"(%12, %2) : (tensor<*xi1>, tensor<*xi1>) -> tensor<*xi1>
    %16 = "tf.LessEqual"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xi1>
    %17 = "tf.Maximum"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %18 = "tf.Minimum"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %19 = "tf.Mul"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %20 = "tf.NotEqual"(%arg0, %arg1) <{incompatible_shape_error = true}> : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xi1>
    %21 = "tf.Pack"(%12, %16, %11, %7, %20, %14, %15, %13) <{axis = 0 : i64}> : (tensor<*xi1>, tensor<*xi1>, tensor<*xi1>, tensor<*xi1>, tensor<*xi1>, tensor<*xi1>, tensor<*xi1>, tensor<*xi1>) -> tensor<*xi1>
    %22 = "tf.Identity"(%21) : (tensor<*xi1>) -> tensor<*xi1>
    %23 = "tf.Pow"(%0, %arg1) : (tensor<*xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %24 = "tf.Relu"(%arg1) : (tensor<4x1xf32>) -> tensor<*xf32>
    %25 = "tf.Xlogy"(%24, %3) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %26 = "tf.DivNoNan"(%arg0, %24) : (tensor<2x1x3xf32>, tensor<*xf32>) -> tensor<*xf32>
    %27 = "tf.MulNoNan"(%arg0, %24) : (tensor<2x1x3xf32>, tensor<*xf32>) -> tensor<*xf32>
    %28 = "tf.Xlog1py"(%24, %4) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %29 = "tf.SquaredDifference"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %30 = "tf.Sub"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %31 = "tf.TruncateMod"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %32 = "tf.AddV2"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %33 = "tf.Minimum"(%32, %cst_1) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
    %34 = "tf.Maximum"(%33, %cst_2) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
    %35 = "tf.AddV2"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %36 = "tf.AddN"(%35, %35, %35) : (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %37 = "tf.FloorDiv"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %38 = "tf.RealDiv"(%arg0, %arg1) : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<*xf32>
    %39 = "tf.Pack"(%5, %30, %19, %38, %17, %18, %6, %37, %8, %29, %31, %26, %27, %25, %28, %23, %10, %34, %36) <{axis = 0 : i64}> : (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %40 = "tf.Identity"(%39) : (tensor<*xf32>) -> tensor<*xf32>
    return %40, %22 : tensor<*xf32>, tensor<*xi1>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @integers(%arg0: tensor<8xi32> {tf._user_specified_name = "x"}, %arg1: tensor<8xi32> {tf._user_specified_name = "y"}) -> (tensor<*xi32>, tensor<*xi32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x,y", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %0 = "tf.Invert"(%arg0) : (tensor<8xi32>) -> tensor<*xi32>
    %1 = "tf.Mean"(%arg0, %cst) <{keep_dims = false}> : (tensor<8xi32>, tensor<1xi32>) -> tensor<*xi32>
    %2 = "tf.Identity"(%1) : (tensor<*xi32>) -> tensor<*xi32>
    %3 = "tf.Abs"(%arg1) : (tensor<8xi32>) -> tensor<*xi32>
    %4 = "tf.LeftShift"(%arg0, %3) : (tensor<8xi32>, tensor<*xi32>) -> tensor<*xi32>
    %5 = "tf.Abs"(%arg1) : (tensor<8xi32>) -> tensor<*xi32>
    %6 = "tf.RightShift"(%arg0, %5) : (tensor<8xi32>, tensor<*xi32>) -> tensor<*xi32>
    %7 = "tf.BitwiseAnd"(%arg0, %arg1) : (tensor<8xi32>, tensor<8xi32>) -> tensor<*xi32>
    %8 = "tf.BitwiseOr"(%arg0, %arg1) : (tensor<8xi32>, tensor<8xi32>) -> tensor<*xi32>
    %9 = "tf.BitwiseXor"(%arg0, %arg1) : (tensor<8xi32>, tensor<8xi32>) -> tensor<*xi32>
    %10 = "tf.FloorMod"(%arg0, %arg1) : (tensor<8xi32>, tensor<8xi32>) -> tensor<*xi32>
    %11 = "tf.FloorDiv"(%arg0, %arg1) : (tensor<8xi32>, tensor<8xi32>) -> tensor<*xi32>
    %12 = "tf.Pack"(%11, %10, %7, %8, %9, %4, %6, %0) <{axis = 0 : i64}> : (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
    %13 = "tf.Identity"(%12) : (tensor<*xi32>) -> tensor<*xi32>
    return %13, %2 : tensor<*xi32>, tensor<*xi32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @casts(%arg0: tensor<16xf32> {tf._user_specified_name = "x"}) -> (tensor<*xi16>, tensor<*xi16>, tensor<*xi16>, tensor<*xi16>, tensor<*xi32>, tensor<*xi1>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal,identity_5_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<9.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %0 = "tf.Cast"(%arg0) <{Truncate = false}> : (tensor<16xf32>) -> tensor<*xbf16>
    %1 = "tf.Bitcast"(%0) : (tensor<*xbf16>) -> tensor<*xi16>
    %2 = "tf.Identity"(%1) : (tensor<*xi16>) -> tensor<*xi16>
    %3 = "tf.Cast"(%arg0) <{Truncate = true}> : (tensor<16xf32>) -> tensor<*xbf16>
    %4 = "tf.Bitcast"(%3) : (tensor<*xbf16>) -> tensor<*xi16>
    %5 = "tf.Identity"(%4) : (tensor<*xi16>) -> tensor<*xi16>
    %6 = "tf.Cast"(%arg0) <{Truncate = false}> : (tensor<16xf32>) -> tensor<*xf16>
    %7 = "tf.Bitcast"(%6) : (tensor<*xf16>) -> tensor<*xi16>
    %8 = "tf.Identity"(%7) : (tensor<*xi16>) -> tensor<*xi16>
    %9 = "tf.Cast"(%arg0) <{Truncate = true}> : (tensor<16xf32>) -> tensor<*xf16>
    %10 = "tf.Bitcast"(%9) : (tensor<*xf16>) -> tensor<*xi16>
    %11 = "tf.Identity"(%10) : (tensor<*xi16>) -> tensor<*xi16>
    %12 = "tf.Relu"(%arg0) : (tensor<16xf32>) -> tensor<*xf32>
    %13 = "tf.Cast"(%12) <{Truncate = false}> : (tensor<*xf32>) -> tensor<*xi1>
    %14 = "tf.Identity"(%13) : (tensor<*xi1>) -> tensor<*xi1>
    %15 = "tf.Mul"(%arg0, %cst) : (tensor<16xf32>, tensor<f32>) -> tensor<*xf32>
    %16 = "tf.Cast"(%15) <{Truncate = false}> : (tensor<*xf32>) -> tensor<*xi32>
    %17 = "tf.Identity"(%16) : (tensor<*xi32>) -> tensor<*xi32>
    return %2, %5, %8, %11, %17, %14 : tensor<*xi16>, tensor<*xi16>, tensor<*xi16>, tensor<*xi16>, tensor<*xi32>, tensor<*xi1>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @reductions(%arg0: tensor<2x3x4xf32> {tf._user_specified_name = "x"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xi1>, tensor<*xi1>, tensor<*xi64>, tensor<*xi32>, tensor<*xf32>, tensor<*xi32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal,identity_5_RetVal,identity_6_RetVal,identity_7_RetVal,identity_8_RetVal,identity_9_RetVal,identity_10_RetVal,identity_11_RetVal,identity_12_RetVal,identity_13_RetVal,identity_14_RetVal,identity_15_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
    %cst_0 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_1 = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
    %cst_2 = "tf.Const"() <{value = dense<[0, 1, 2]> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_3 = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
    %cst_4 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_5 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_6 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_7 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_8 = "tf.Const"() <{value = dense<-1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %cst_9 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %cst_10 = "tf.Const"() <{value = dense<[0, -1]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_11 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_12 = "tf.Const"() <{value = dense<[0, -1]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_13 = "tf.Const"() <{value = dense<[0, -1]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_14 = "tf.Const"() <{value = dense<[0, -1]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_15 = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
    %0 = "tf.ArgMin"(%arg0, %cst_1) : (tensor<2x3x4xf32>, tensor<i32>) -> tensor<*xi32>
    %1 = "tf.Identity"(%0) : (tensor<*xi32>) -> tensor<*xi32>
    %2 = "tf.Cumprod"(%arg0, %cst_3) <{exclusive = false, reverse = false}> : (tensor<2x3x4xf32>, tensor<i32>) -> tensor<*xf32>
    %3 = "tf.Identity"(%2) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Cumsum"(%arg0, %cst_4) <{exclusive = false, reverse = false}> : (tensor<2x3x4xf32>, tensor<i32>) -> tensor<*xf32>
    %5 = "tf.Identity"(%4) : (tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.Cumsum"(%arg0, %cst_5) <{exclusive = false, reverse = true}> : (tensor<2x3x4xf32>, tensor<i32>) -> tensor<*xf32>
    %7 = "tf.Identity"(%6) : (tensor<*xf32>) -> tensor<*xf32>
    %8 = "tf.Cumsum"(%arg0, %cst_6) <{exclusive = true, reverse = false}> : (tensor<2x3x4xf32>, tensor<i32>) -> tensor<*xf32>
    %9 = "tf.Identity"(%8) : (tensor<*xf32>) -> tensor<*xf32>
    %10 = "tf.Cumsum"(%arg0, %cst_7) <{exclusive = true, reverse = true}> : (tensor<2x3x4xf32>, tensor<i32>) -> tensor<*xf32>
    %11 = "tf.Identity"(%10) : (tensor<*xf32>) -> tensor<*xf32>
    %12 = "tf.Greater"(%arg0, %cst_8) : (tensor<2x3x4xf32>, tensor<f32>) -> tensor<*xi1>
    %13 = "tf.All"(%12, %cst) <{keep_dims = false}> : (tensor<*xi1>, tensor<i32>) -> tensor<*xi1>
    %14 = "tf.Identity"(%13) : (tensor<*xi1>) -> tensor<*xi1>
    %15 = "tf.Greater"(%arg0, %cst_9) : (tensor<2x3x4xf32>, tensor<f32>) -> tensor<*xi1>
    %16 = "tf.Any"(%15, %cst_2) <{keep_dims = false}> : (tensor<*xi1>, tensor<3xi32>) -> tensor<*xi1>
    %17 = "tf.Identity"(%16) : (tensor<*xi1>) -> tensor<*xi1>
    %18 = "tf.Max"(%arg0, %cst_10) <{keep_dims = false}> : (tensor<2x3x4xf32>, tensor<2xi32>) -> tensor<*xf32>
    %19 = "tf.Identity"(%18) : (tensor<*xf32>) -> tensor<*xf32>
    %20 = "tf.Mean"(%arg0, %cst_11) <{keep_dims = true}> : (tensor<2x3x4xf32>, tensor<i32>) -> tensor<*xf32>
    %21 = "tf.Identity"(%20) : (tensor<*xf32>) -> tensor<*xf32>
    %22 = "tf.Min"(%arg0, %cst_12) <{keep_dims = false}> : (tensor<2x3x4xf32>, tensor<2xi32>) -> tensor<*xf32>
    %23 = "tf.Identity"(%22) : (tensor<*xf32>) -> tensor<*xf32>
    %24 = "tf.Prod"(%arg0, %cst_13) <{keep_dims = false}> : (tensor<2x3x4xf32>, tensor<2xi32>) -> tensor<*xf32>
    %25 = "tf.Identity"(%24) : (tensor<*xf32>) -> tensor<*xf32>
    %26 = "tf.Round"(%arg0) : (tensor<2x3x4xf32>) -> tensor<*xf32>
    %27 = "tf.ArgMax"(%26, %cst_0) : (tensor<*xf32>, tensor<i32>) -> tensor<*xi64>
    %28 = "tf.Identity"(%27) : (tensor<*xi64>) -> tensor<*xi64>
    %29 = "tf.Sum"(%arg0, %cst_14) <{keep_dims = false}> : (tensor<2x3x4xf32>, tensor<2xi32>) -> tensor<*xf32>
    %30 = "tf.Identity"(%29) : (tensor<*xf32>) -> tensor<*xf32>
    %values, %indices = "tf.TopKV2"(%arg0, %cst_15) <{sorted = true}> : (tensor<2x3x4xf32>, tensor<i32>) -> (tensor<*xf32>, tensor<*xi32>)
    %31 = "tf.Identity"(%indices) : (tensor<*xi32>) -> tensor<*xi32>
    %32 = "tf.Identity"(%values) : (tensor<*xf32>) -> tensor<*xf32>
    return %30, %25, %19, %23, %21, %14, %17, %28, %1, %32, %31, %5, %7, %9, %11, %3 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xi1>, tensor<*xi1>, tensor<*xi64>, tensor<*xi32>, tensor<*xf32>, tensor<*xi32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @layout(%arg0: tensor<2x3x4xf32> {tf._user_specified_name = "x"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal,identity_5_RetVal,identity_6_RetVal,identity_7_RetVal,identity_8_RetVal,identity_9_RetVal,identity_10_RetVal,identity_11_RetVal,identity_12_RetVal,identity_13_RetVal,identity_14_RetVal,identity_15_RetVal,identity_16_RetVal,identity_17_RetVal,identity_18_RetVal,identity_19_RetVal,identity_20_RetVal,identity_21_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<[2, 2, 3, 4]> : tensor<4xi32>}> : () -> tensor<4xi32>
    %cst_0 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_1 = "tf.Const"() <{value = dense<[1, -1]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_2 = "tf.Const"() <{value = dense<-2> : tensor<i32>}> : () -> tensor<i32>
    %cst_3 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_4 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_5 = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
    %cst_6 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_7 = "tf.Const"() <{value = dense<[[0, 1], [2, 1], [0, 0]]> : tensor<3x2xi32>}> : () -> tensor<3x2xi32>
    %cst_8 = "tf.Const"() <{value = dense<[[0, 1], [2, 1], [0, 0]]> : tensor<3x2xi32>}> : () -> tensor<3x2xi32>
    %cst_9 = "tf.Const"() <{value = dense<[[0, 1], [2, 1], [0, 0]]> : tensor<3x2xi32>}> : () -> tensor<3x2xi32>
    %cst_10 = "tf.Const"() <{value = dense<7.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %cst_11 = "tf.Const"() <{value = dense<[[0, 1], [2, 1], [0, 0]]> : tensor<3x2xi32>}> : () -> tensor<3x2xi32>
    %cst_12 = "tf.Const"() <{value = dense<[-1, 6]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_13 = "tf.Const"() <{value = dense<[0, -1]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_14 = "tf.Const"() <{value = dense<[2, 1, 3]> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_15 = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
    %cst_16 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_17 = "tf.Const"() <{value = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_18 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_19 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_20 = "tf.Const"() <{value = dense<0> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_21 = "tf.Const"() <{value = dense<[0, 1, 1]> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_22 = "tf.Const"() <{value = dense<1> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_23 = "tf.Const"() <{value = dense<0> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_24 = "tf.Const"() <{value = dense<1> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_25 = "tf.Const"() <{value = dense<1> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_26 = "tf.Const"() <{value = dense<[2, 0, 1]> : tensor<3xi32>}> : () -> tensor<3xi32>
    %0 = "tf.Concat"(%cst_0, %arg0, %arg0) : (tensor<i32>, tensor<2x3x4xf32>, tensor<2x3x4xf32>) -> tensor<*xf32>
    %1 = "tf.Identity"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    %2 = "tf.ExpandDims"(%arg0, %cst_2) : (tensor<2x3x4xf32>, tensor<i32>) -> tensor<*xf32>
    %3 = "tf.Squeeze"(%2) <{squeeze_dims = []}> : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Identity"(%3) : (tensor<*xf32>) -> tensor<*xf32>
    %5 = "tf.MatrixBandPart"(%arg0, %cst_3, %cst_4) : (tensor<2x3x4xf32>, tensor<i32>, tensor<i32>) -> tensor<*xf32>
    %6 = "tf.Identity"(%5) : (tensor<*xf32>) -> tensor<*xf32>
    %7 = "tf.MatrixBandPart"(%arg0, %cst_5, %cst_6) : (tensor<2x3x4xf32>, tensor<i32>, tensor<i32>) -> tensor<*xf32>
    %8 = "tf.Identity"(%7) : (tensor<*xf32>) -> tensor<*xf32>
    %9 = "tf.MirrorPad"(%arg0, %cst_7) <{mode = "REFLECT"}> : (tensor<2x3x4xf32>, tensor<3x2xi32>) -> tensor<*xf32>
    %10 = "tf.Identity"(%9) : (tensor<*xf32>) -> tensor<*xf32>
    %11 = "tf.MirrorPad"(%arg0, %cst_8) <{mode = "SYMMETRIC"}> : (tensor<2x3x4xf32>, tensor<3x2xi32>) -> tensor<*xf32>
    %12 = "tf.Identity"(%11) : (tensor<*xf32>) -> tensor<*xf32>
    %13 = "tf.Neg"(%arg0) : (tensor<2x3x4xf32>) -> tensor<*xf32>
    %14 = "tf.Pack"(%arg0, %13) <{axis = -1 : i64}> : (tensor<2x3x4xf32>, tensor<*xf32>) -> tensor<*xf32>
    %15 = "tf.Identity"(%14) : (tensor<*xf32>) -> tensor<*xf32>
    %16 = "tf.Neg"(%arg0) : (tensor<2x3x4xf32>) -> tensor<*xf32>
    %17 = "tf.Pad"(%arg0, %cst_9) : (tensor<2x3x4xf32>, tensor<3x2xi32>) -> tensor<*xf32>
    %18 = "tf.Identity"(%17) : (tensor<*xf32>) -> tensor<*xf32>
    %19 = "tf.PadV2"(%arg0, %cst_11, %cst_10) : (tensor<2x3x4xf32>, tensor<3x2xi32>, tensor<f32>) -> tensor<*xf32>
    %20 = "tf.Identity"(%19) : (tensor<*xf32>) -> tensor<*xf32>
    %21 = "tf.Reshape"(%arg0, %cst_12) : (tensor<2x3x4xf32>, tensor<2xi32>) -> tensor<*xf32>
    %22 = "tf.Identity"(%21) : (tensor<*xf32>) -> tensor<*xf32>
    %23 = "tf.ReverseV2"(%arg0, %cst_13) : (tensor<2x3x4xf32>, tensor<2xi32>) -> tensor<*xf32>
    %24 = "tf.Identity"(%23) : (tensor<*xf32>) -> tensor<*xf32>
    %25 = "tf.Tile"(%arg0, %cst_14) : (tensor<2x3x4xf32>, tensor<3xi32>) -> tensor<*xf32>
    %26 = "tf.Identity"(%25) : (tensor<*xf32>) -> tensor<*xf32>
    %27:2 = "tf.Split"(%cst_15, %arg0) : (tensor<i32>, tensor<2x3x4xf32>) -> (tensor<*xf32>, tensor<*xf32>)
    %28 = "tf.Identity"(%27#0) : (tensor<*xf32>) -> tensor<*xf32>
    %29 = "tf.Identity"(%27#1) : (tensor<*xf32>) -> tensor<*xf32>
    %30:2 = "tf.SplitV"(%arg0, %cst_1, %cst_16) : (tensor<2x3x4xf32>, tensor<2xi32>, tensor<i32>) -> (tensor<*xf32>, tensor<*xf32>)
    %31 = "tf.Identity"(%30#0) : (tensor<*xf32>) -> tensor<*xf32>
    %32 = "tf.Identity"(%30#1) : (tensor<*xf32>) -> tensor<*xf32>
    %33 = "tf.StridedSlice"(%arg0, %cst_17, %cst_18, %cst_19) <{begin_mask = 1 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 0 : i64}> : (tensor<2x3x4xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xf32>
    %34 = "tf.BroadcastTo"(%33, %cst) : (tensor<*xf32>, tensor<4xi32>) -> tensor<*xf32>
    %35 = "tf.Identity"(%34) : (tensor<*xf32>) -> tensor<*xf32>
    %36 = "tf.StridedSlice"(%arg0, %cst_20, %cst_21, %cst_22) <{begin_mask = 1 : i64, ellipsis_mask = 0 : i64, end_mask = 1 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 6 : i64}> : (tensor<2x3x4xf32>, tensor<3xi32>, tensor<3xi32>, tensor<3xi32>) -> tensor<*xf32>
    %37 = "tf.StridedSlice"(%arg0, %cst_23, %cst_24, %cst_25) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 7 : i64}> : (tensor<2x3x4xf32>, tensor<3xi32>, tensor<3xi32>, tensor<3xi32>) -> tensor<*xf32>
    %38 = "tf.Greater"(%36, %37) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xi1>
    %39 = "tf.Select"(%38, %arg0, %16) : (tensor<*xi1>, tensor<2x3x4xf32>, tensor<*xf32>) -> tensor<*xf32>
    %40 = "tf.Identity"(%39) : (tensor<*xf32>) -> tensor<*xf32>
    %41 = "tf.Transpose"(%arg0, %cst_26) : (tensor<2x3x4xf32>, tensor<3xi32>) -> tensor<*xf32>
    %42 = "tf.Identity"(%41) : (tensor<*xf32>) -> tensor<*xf32>
    %43:3 = "tf.Unpack"(%arg0) <{axis = 1 : i64}> : (tensor<2x3x4xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>)
    %44 = "tf.Identity"(%43#2) : (tensor<*xf32>) -> tensor<*xf32>
    %45 = "tf.Identity"(%43#0) : (tensor<*xf32>) -> tensor<*xf32>
    %46 = "tf.Identity"(%43#1) : (tensor<*xf32>) -> tensor<*xf32>
    return %42, %22, %24, %4, %26, %15, %35, %1, %45, %46, %44, %28, %29, %31, %32, %18, %20, %10, %12, %40, %6, %8 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @slices(%arg0: tensor<2x4x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<i32> {tf._user_specified_name = "i"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x,i", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal,identity_5_RetVal,identity_6_RetVal,identity_7_RetVal,identity_8_RetVal,identity_9_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_0 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_1 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_2 = "tf.Const"() <{value = dense<[-1, 2, 2]> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_3 = "tf.Const"() <{value = dense<[1, 0, 1]> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_4 = "tf.Const"() <{value = dense<[1, -1, 2]> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_5 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_6 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_7 = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
    %0 = "tf.Neg"(%arg1) : (tensor<i32>) -> tensor<*xi32>
    %1 = "tf.AddV2"(%0, %cst_6) : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %2 = "tf.Pack"(%cst_0, %arg1, %cst_1) <{axis = 0 : i64}> : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %3 = "tf.AddV2"(%arg1, %cst_5) : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %4 = "tf.Pack"(%3) <{axis = 0 : i64}> : (tensor<*xi32>) -> tensor<*xi32>
    %5 = "tf.AddV2"(%arg1, %cst_7) : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %6 = "tf.Pack"(%arg1) <{axis = 0 : i64}> : (tensor<i32>) -> tensor<*xi32>
    %cst_8 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_9 = "tf.Const"() <{value = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_10 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_11 = "tf.Const"() <{value = dense<0> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_12 = "tf.Const"() <{value = dense<0> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_13 = "tf.Const"() <{value = dense<[1, -2]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_14 = "tf.Const"() <{value = dense<[0, 0, 1, 0, -1]> : tensor<5xi32>}> : () -> tensor<5xi32>
    %cst_15 = "tf.Const"() <{value = dense<[0, 0, -1, 0, 0]> : tensor<5xi32>}> : () -> tensor<5xi32>
    %cst_16 = "tf.Const"() <{value = dense<1> : tensor<5xi32>}> : () -> tensor<5xi32>
    %cst_17 = "tf.Const"() <{value = dense<[-9, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_18 = "tf.Const"() <{value = dense<[9, 0]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_19 = "tf.Const"() <{value = dense<[1, -1]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_20 = "tf.Const"() <{value = dense<[0, 3]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_21 = "tf.Const"() <{value = dense<[0, 1]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_22 = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_23 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_24 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_25 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %7 = "tf.Pack"(%cst_24, %0, %cst_25) <{axis = 0 : i64}> : (tensor<i32>, tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %cst_26 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_27 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %8 = "tf.Pack"(%cst_26, %1, %cst_27) <{axis = 0 : i64}> : (tensor<i32>, tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %cst_28 = "tf.Const"() <{value = dense<1> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_29 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %9 = "tf.Pack"(%cst_29, %arg1) <{axis = 0 : i64}> : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %cst_30 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %10 = "tf.Pack"(%cst_30, %5) <{axis = 0 : i64}> : (tensor<i32>, tensor<*xi32>) -> tensor<*xi32>
    %cst_31 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %11 = "tf.Pack"(%cst_31, %cst) <{axis = 0 : i64}> : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %12 = "tf.Slice"(%arg0, %2, %cst_2) : (tensor<2x4x4xf32>, tensor<*xi32>, tensor<3xi32>) -> tensor<*xf32>
    %13 = "tf.Identity"(%12) : (tensor<*xf32>) -> tensor<*xf32>
    %14 = "tf.Slice"(%arg0, %cst_3, %cst_4) : (tensor<2x4x4xf32>, tensor<3xi32>, tensor<3xi32>) -> tensor<*xf32>
    %15 = "tf.Identity"(%14) : (tensor<*xf32>) -> tensor<*xf32>
    %16 = "tf.StridedSlice"(%arg0, %cst_8, %cst_9, %cst_10) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<2x4x4xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xf32>
    %17 = "tf.Identity"(%16) : (tensor<*xf32>) -> tensor<*xf32>
    %18 = "tf.StridedSlice"(%arg0, %cst_11, %cst_12, %cst_13) <{begin_mask = 2 : i64, ellipsis_mask = 1 : i64, end_mask = 2 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 0 : i64}> : (tensor<2x4x4xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
    %19 = "tf.Identity"(%18) : (tensor<*xf32>) -> tensor<*xf32>
    %20 = "tf.StridedSlice"(%arg0, %cst_14, %cst_15, %cst_16) <{begin_mask = 2 : i64, ellipsis_mask = 0 : i64, end_mask = 2 : i64, new_axis_mask = 9 : i64, shrink_axis_mask = 16 : i64}> : (tensor<2x4x4xf32>, tensor<5xi32>, tensor<5xi32>, tensor<5xi32>) -> tensor<*xf32>
    %21 = "tf.Identity"(%20) : (tensor<*xf32>) -> tensor<*xf32>
    %22 = "tf.StridedSlice"(%arg0, %cst_17, %cst_18, %cst_19) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 0 : i64}> : (tensor<2x4x4xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
    %23 = "tf.Identity"(%22) : (tensor<*xf32>) -> tensor<*xf32>
    %24 = "tf.StridedSlice"(%arg0, %cst_20, %cst_21, %cst_22) <{begin_mask = 1 : i64, ellipsis_mask = 0 : i64, end_mask = 1 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 0 : i64}> : (tensor<2x4x4xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
    %25 = "tf.Identity"(%24) : (tensor<*xf32>) -> tensor<*xf32>
    %26 = "tf.StridedSlice"(%arg0, %6, %4, %cst_23) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<2x4x4xf32>, tensor<*xi32>, tensor<*xi32>, tensor<1xi32>) -> tensor<*xf32>
    %27 = "tf.Identity"(%26) : (tensor<*xf32>) -> tensor<*xf32>
    %28 = "tf.StridedSlice"(%arg0, %7, %8, %cst_28) <{begin_mask = 1 : i64, ellipsis_mask = 0 : i64, end_mask = 5 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 2 : i64}> : (tensor<2x4x4xf32>, tensor<*xi32>, tensor<*xi32>, tensor<3xi32>) -> tensor<*xf32>
    %29 = "tf.Identity"(%28) : (tensor<*xf32>) -> tensor<*xf32>
    %30 = "tf.StridedSlice"(%arg0, %9, %10, %11) <{begin_mask = 1 : i64, ellipsis_mask = 0 : i64, end_mask = 1 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 0 : i64}> : (tensor<2x4x4xf32>, tensor<*xi32>, tensor<*xi32>, tensor<*xi32>) -> tensor<*xf32>
    %31 = "tf.Identity"(%30) : (tensor<*xf32>) -> tensor<*xf32>
    return %17, %19, %21, %23, %25, %15, %27, %29, %31, %13 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @indexing(%arg0: tensor<2x3x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<2x2xi32> {tf._user_specified_name = "i"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xi32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x,i", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal,identity_5_RetVal,identity_6_RetVal,identity_7_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_0 = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
    %cst_1 = "tf.Const"() <{value = dense<[2, 2, 4]> : tensor<3xi32>}> : () -> tensor<3xi32>
    %cst_2 = "tf.Const"() <{value = dense<3> : tensor<i32>}> : () -> tensor<i32>
    %cst_3 = "tf.Const"() <{value = dense<3> : tensor<i32>}> : () -> tensor<i32>
    %cst_4 = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %cst_5 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %0 = "tf.OneHot"(%arg1, %cst_3, %cst_5, %cst_4) <{axis = -1 : i64}> : (tensor<2x2xi32>, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Identity"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    %cst_6 = "tf.Const"() <{value = dense<5> : tensor<i32>}> : () -> tensor<i32>
    %cst_7 = "tf.Const"() <{value = dense<-5> : tensor<i32>}> : () -> tensor<i32>
    %cst_8 = "tf.Const"() <{value = dense<4> : tensor<i32>}> : () -> tensor<i32>
    %cst_9 = "tf.Const"() <{value = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_10 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_11 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %2 = "tf.StridedSlice"(%arg1, %cst_9, %cst_10, %cst_11) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<2x2xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xi32>
    %cst_12 = "tf.Const"() <{value = dense<0> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_13 = "tf.Const"() <{value = dense<[1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_14 = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_15 = "tf.Const"() <{value = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_16 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_17 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %3 = "tf.StridedSlice"(%arg1, %cst_15, %cst_16, %cst_17) <{begin_mask = 1 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 0 : i64}> : (tensor<2x2xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xi32>
    %cst_18 = "tf.Const"() <{value = dense<0> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_19 = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_20 = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_21 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %4 = "tf.Sub"(%arg1, %cst_21) : (tensor<2x2xi32>, tensor<i32>) -> tensor<*xi32>
    %5 = "tf.OneHot"(%4, %cst_8, %cst_6, %cst_7) <{axis = 1 : i64}> : (tensor<*xi32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %6 = "tf.Identity"(%5) : (tensor<*xi32>) -> tensor<*xi32>
    %7 = "tf.GatherNd"(%arg0, %arg1) <{bad_indices_policy = ""}> : (tensor<2x3x4xf32>, tensor<2x2xi32>) -> tensor<*xf32>
    %8 = "tf.Identity"(%7) : (tensor<*xf32>) -> tensor<*xf32>
    %9 = "tf.GatherV2"(%arg0, %arg1, %cst) <{batch_dims = 0 : i64}> : (tensor<2x3x4xf32>, tensor<2x2xi32>, tensor<i32>) -> tensor<*xf32>
    %10 = "tf.Identity"(%9) : (tensor<*xf32>) -> tensor<*xf32>
    %11 = "tf.GatherV2"(%arg0, %arg1, %cst_0) <{batch_dims = 1 : i64}> : (tensor<2x3x4xf32>, tensor<2x2xi32>, tensor<i32>) -> tensor<*xf32>
    %12 = "tf.Identity"(%11) : (tensor<*xf32>) -> tensor<*xf32>
    %13 = "tf.UnsortedSegmentSum"(%arg0, %2, %cst_2) : (tensor<2x3x4xf32>, tensor<*xi32>, tensor<i32>) -> tensor<*xf32>
    %14 = "tf.Identity"(%13) : (tensor<*xf32>) -> tensor<*xf32>
    %15 = "tf.StridedSlice"(%arg0, %cst_12, %cst_13, %cst_14) <{begin_mask = 2 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<2x3x4xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
    %16 = "tf.ScatterNd"(%arg1, %15, %cst_1) <{bad_indices_policy = ""}> : (tensor<2x2xi32>, tensor<*xf32>, tensor<3xi32>) -> tensor<*xf32>
    %17 = "tf.Identity"(%16) : (tensor<*xf32>) -> tensor<*xf32>
    %18 = "tf.StridedSlice"(%arg0, %cst_18, %cst_19, %cst_20) <{begin_mask = 2 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<2x3x4xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
    %19 = "tf.TensorScatterUpdate"(%arg0, %3, %18) <{bad_indices_policy = ""}> : (tensor<2x3x4xf32>, tensor<*xi32>, tensor<*xf32>) -> tensor<*xf32>
    %20 = "tf.Identity"(%19) : (tensor<*xf32>) -> tensor<*xf32>
    return %10, %12, %8, %1, %6, %14, %17, %20 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xi32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @shapes(%arg0: tensor<*xf32> {tf._user_specified_name = "x"}, %arg1: tensor<*xf32> {tf._user_specified_name = "y"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xi32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x,y", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_0 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_1 = "tf.Const"() <{value = dense<0> : tensor<i32>}> {_class = ["loc:@Mean"], device = ""} : () -> tensor<i32>
    %cst_2 = "tf.Const"() <{value = dense<0> : tensor<i32>}> {_class = ["loc:@Mean"], device = ""} : () -> tensor<i32>
    %cst_3 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@Mean"], device = ""} : () -> tensor<0xi32>
    %cst_4 = "tf.Const"() <{value = dense<1> : tensor<i32>}> {_class = ["loc:@Mean"], device = ""} : () -> tensor<i32>
    %0 = "tf.Fill"(%cst_3, %cst_4) {_class = ["loc:@Mean"], device = ""} : (tensor<0xi32>, tensor<i32>) -> tensor<*xi32>
    %cst_5 = "tf.Const"() <{value = dense<1> : tensor<i32>}> {_class = ["loc:@Mean"], device = ""} : () -> tensor<i32>
    %cst_6 = "tf.Const"() <{value = dense<0> : tensor<i32>}> {_class = ["loc:@Mean"], device = ""} : () -> tensor<i32>
    %cst_7 = "tf.Const"() <{value = dense<1> : tensor<i32>}> {_class = ["loc:@Mean"], device = ""} : () -> tensor<i32>
    %cst_8 = "tf.Const"() <{value = dense<0> : tensor<i32>}> {_class = ["loc:@Mean"], device = ""} : () -> tensor<i32>
    %1 = "tf.Range"(%cst_8, %cst_2, %cst_7) {_class = ["loc:@Mean"], device = ""} : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %cst_9 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@Sum"], device = ""} : () -> tensor<0xi32>
    %cst_10 = "tf.Const"() <{value = dense<1> : tensor<i32>}> {_class = ["loc:@Sum"], device = ""} : () -> tensor<i32>
    %cst_11 = "tf.Const"() <{value = dense<1> : tensor<i32>}> {_class = ["loc:@Sum"], device = ""} : () -> tensor<i32>
    %cst_12 = "tf.Const"() <{value = dense<0> : tensor<i32>}> {_class = ["loc:@Sum"], device = ""} : () -> tensor<i32>
    %cst_13 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@Sum"], device = ""} : () -> tensor<f32>
    %2 = "tf.Fill"(%cst_9, %cst_13) {_class = ["loc:@Sum"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %cst_14 = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> {_class = ["loc:@pow"], device = ""} : () -> tensor<f32>
    %cst_15 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@pow"], device = ""} : () -> tensor<0xi32>
    %cst_16 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@pow"], device = ""} : () -> tensor<f32>
    %cst_17 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@pow"], device = ""} : () -> tensor<f32>
    %cst_18 = "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %3 = "tf.Sub"(%cst_18, %cst_17) {_class = ["loc:@pow"], device = ""} : (tensor<f32>, tensor<f32>) -> tensor<*xf32>
    %cst_19 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_20 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_21 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_22 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_23 = "tf.Const"() <{value = dense<-5> : tensor<i32>}> : () -> tensor<i32>
    %cst_24 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_25 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %4 = "tf.Cast"(%cst_25) <{Truncate = false}> : (tensor<i32>) -> tensor<*xf32>
    %cst_26 = "tf.Const"() <{value = dense<5.000000e-01> : tensor<f32>}> : () -> tensor<f32>
    %cst_27 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_28 = "tf.Const"() <{value = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_29 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_30 = "tf.Const"() <{value = dense<0> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_31 = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_32 = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %5 = "tf.Rank"(%arg0) : (tensor<*xf32>) -> tensor<*xi32>
    %6 = "tf.Range"(%cst_20, %5, %cst_19) : (tensor<i32>, tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %7 = "tf.InvertPermutation"(%6) {_class = ["loc:@transpose"], device = ""} : (tensor<*xi32>) -> tensor<*xi32>
    %8 = "tf.Transpose"(%arg0, %6) : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %9 = "tf.Shape"(%arg0) : (tensor<*xf32>) -> tensor<*xi32>
    %10 = "tf.StridedSlice"(%9, %cst_27, %cst_28, %cst_29) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<*xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xi32>
    %11 = "tf.Cast"(%10) <{Truncate = false}> : (tensor<*xi32>) -> tensor<*xf32>
    %12 = "tf.Range"(%cst_26, %11, %4) : (tensor<f32>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %13 = "tf.Identity"(%12) : (tensor<*xf32>) -> tensor<*xf32>
    %14 = "tf.Shape"(%arg0) : (tensor<*xf32>) -> tensor<*xi32>
    %15 = "tf.Size"(%arg0) : (tensor<*xf32>) -> tensor<*xi32>
    %16 = "tf.Range"(%15, %cst_24, %cst_23) : (tensor<*xi32>, tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %17 = "tf.Identity"(%16) : (tensor<*xi32>) -> tensor<*xi32>
    %18 = "tf.Shape"(%arg0) {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>) -> tensor<*xi32>
    %19 = "tf.Shape"(%arg1) : (tensor<*xf32>) -> tensor<*xi32>
    %20 = "tf.BroadcastArgs"(%14, %19) : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
    %21 = "tf.Shape"(%arg1) {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>) -> tensor<*xi32>
    %r0, %r1 = "tf.BroadcastGradientArgs"(%18, %21) {_class = ["loc:@mul"], device = ""} : (tensor<*xi32>, tensor<*xi32>) -> (tensor<*xi32>, tensor<*xi32>)
    %22 = "tf.Mul"(%arg0, %arg1) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %23 = "tf.ConcatV2"(%22, %8, %cst_0) : (tensor<*xf32>, tensor<*xf32>, tensor<i32>) -> tensor<*xf32>
    %24 = "tf.Mean"(%23, %cst) <{keep_dims = false}> : (tensor<*xf32>, tensor<i32>) -> tensor<*xf32>
    %25 = "tf.Greater"(%24, %cst_14) {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>, tensor<f32>) -> tensor<*xi1>
    %26 = "tf.Pow"(%24, %3) {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %27 = "tf.Shape"(%24) {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>) -> tensor<*xi32>
    %r0_33, %r1_34 = "tf.BroadcastGradientArgs"(%27, %cst_15) {_class = ["loc:@pow"], device = ""} : (tensor<*xi32>, tensor<0xi32>) -> (tensor<*xi32>, tensor<*xi32>)
    %28 = "tf.Shape"(%24) {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>) -> tensor<*xi32>
    %29 = "tf.Fill"(%28, %cst_16) {_class = ["loc:@pow"], device = ""} : (tensor<*xi32>, tensor<f32>) -> tensor<*xf32>
    %30 = "tf.Select"(%25, %24, %29) {_class = ["loc:@pow"], device = ""} : (tensor<*xi1>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %31 = "tf.Log"(%30) {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>) -> tensor<*xf32>
    %32 = "tf.ZerosLike"(%24) {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>) -> tensor<*xf32>
    %33 = "tf.Select"(%25, %31, %32) {_class = ["loc:@pow"], device = ""} : (tensor<*xi1>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %34 = "tf.Pow"(%24, %cst_18) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
    %35 = "tf.Rank"(%34) : (tensor<*xf32>) -> tensor<*xi32>
    %36 = "tf.Range"(%cst_22, %35, %cst_21) : (tensor<i32>, tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %37 = "tf.Sum"(%34, %36) <{keep_dims = false}> : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %38 = "tf.Shape"(%34) {_class = ["loc:@Sum"], device = ""} : (tensor<*xf32>) -> tensor<*xi32>
    %39 = "tf.Size"(%38) {_class = ["loc:@Sum"], device = ""} : (tensor<*xi32>) -> tensor<*xi32>
    %40 = "tf.AddV2"(%36, %39) {_class = ["loc:@Sum"], device = ""} : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
    %41 = "tf.FloorMod"(%40, %39) {_class = ["loc:@Sum"], device = ""} : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
    %42 = "tf.Shape"(%41) {_class = ["loc:@Sum"], device = ""} : (tensor<*xi32>) -> tensor<*xi32>
    %43 = "tf.Fill"(%42, %cst_10) {_class = ["loc:@Sum"], device = ""} : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %44 = "tf.Range"(%cst_12, %39, %cst_11) {_class = ["loc:@Sum"], device = ""} : (tensor<i32>, tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %45 = "tf.DynamicStitch"(%44, %41, %38, %43) {_class = ["loc:@Sum"], device = ""} : (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
    %46 = "tf.Reshape"(%2, %45) {_class = ["loc:@Sum"], device = ""} : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %47 = "tf.BroadcastTo"(%46, %38) {_class = ["loc:@Sum"], device = ""} : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %48 = "tf.Mul"(%47, %cst_18) {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
    %49 = "tf.Mul"(%48, %26) {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %50 = "tf.Sum"(%49, %r0_33) <{keep_dims = true}> {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %51 = "tf.Reshape"(%50, %27) {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %52 = "tf.Mul"(%47, %34) {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %53 = "tf.Mul"(%52, %33) {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %54 = "tf.Sum"(%53, %r1_34) <{keep_dims = true}> {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %55 = "tf.Reshape"(%54, %cst_15) {_class = ["loc:@pow"], device = ""} : (tensor<*xf32>, tensor<0xi32>) -> tensor<*xf32>
    %56 = "tf.Shape"(%23) {_class = ["loc:@Mean"], device = ""} : (tensor<*xf32>) -> tensor<*xi32>
    %57 = "tf.Size"(%56) {_class = ["loc:@Mean"], device = ""} : (tensor<*xi32>) -> tensor<*xi32>
    %58 = "tf.AddV2"(%cst, %57) {_class = ["loc:@Mean"], device = ""} : (tensor<i32>, tensor<*xi32>) -> tensor<*xi32>
    %59 = "tf.FloorMod"(%58, %57) {_class = ["loc:@Mean"], device = ""} : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
    %60 = "tf.Range"(%cst_6, %57, %cst_5) {_class = ["loc:@Mean"], device = ""} : (tensor<i32>, tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %61 = "tf.DynamicStitch"(%60, %59, %56, %0) {_class = ["loc:@Mean"], device = ""} : (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
    %62 = "tf.Reshape"(%51, %61) {_class = ["loc:@Mean"], device = ""} : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %63 = "tf.BroadcastTo"(%62, %56) {_class = ["loc:@Mean"], device = ""} : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %64 = "tf.Shape"(%23) {_class = ["loc:@Mean"], device = ""} : (tensor<*xf32>) -> tensor<*xi32>
    %65 = "tf.Size"(%64) {_class = ["loc:@Mean"], device = ""} : (tensor<*xi32>) -> tensor<*xi32>
    %66 = "tf.AddV2"(%cst, %65) {_class = ["loc:@Mean"], device = ""} : (tensor<i32>, tensor<*xi32>) -> tensor<*xi32>
    %67 = "tf.FloorMod"(%66, %65) {_class = ["loc:@Mean"], device = ""} : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
    %68 = "tf.GatherV2"(%64, %67, %cst_1) <{batch_dims = 0 : i64}> {_class = ["loc:@Mean"], device = ""} : (tensor<*xi32>, tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %69 = "tf.Prod"(%68, %1) <{keep_dims = false}> {_class = ["loc:@Mean"], device = ""} : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
    %70 = "tf.Cast"(%69) <{Truncate = false}> {_class = ["loc:@Mean"], device = ""} : (tensor<*xi32>) -> tensor<*xf32>
    %71 = "tf.RealDiv"(%63, %70) {_class = ["loc:@Mean"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %72 = "tf.Rank"(%22) {_class = ["loc:@concat"], device = ""} : (tensor<*xf32>) -> tensor<*xi32>
    %73 = "tf.FloorMod"(%cst_0, %72) {_class = ["loc:@concat"], device = ""} : (tensor<i32>, tensor<*xi32>) -> tensor<*xi32>
    %74 = "tf.Shape"(%22) {_class = ["loc:@concat"], device = ""} : (tensor<*xf32>) -> tensor<*xi32>
    %75:2 = "tf.ShapeN"(%22, %8) {_class = ["loc:@concat"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> (tensor<*xi32>, tensor<*xi32>)
    %76:2 = "tf.ConcatOffset"(%73, %75#0, %75#1) {_class = ["loc:@concat"], device = ""} : (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>) -> (tensor<*xi32>, tensor<*xi32>)
    %77 = "tf.Slice"(%71, %76#0, %75#0) {_class = ["loc:@concat"], device = ""} : (tensor<*xf32>, tensor<*xi32>, tensor<*xi32>) -> tensor<*xf32>
    %78 = "tf.Mul"(%77, %arg1) {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %79 = "tf.Sum"(%78, %r0) <{keep_dims = true}> {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %80 = "tf.Reshape"(%79, %18) {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %81 = "tf.Mul"(%arg0, %77) {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %82 = "tf.Sum"(%81, %r1) <{keep_dims = true}> {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %83 = "tf.Reshape"(%82, %21) {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %84 = "tf.Identity"(%83) : (tensor<*xf32>) -> tensor<*xf32>
    %85 = "tf.Slice"(%71, %76#1, %75#1) {_class = ["loc:@concat"], device = ""} : (tensor<*xf32>, tensor<*xi32>, tensor<*xi32>) -> tensor<*xf32>
    %86 = "tf.Transpose"(%85, %7) {_class = ["loc:@transpose"], device = ""} : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
    %87 = "tf.AddN"(%80, %86) {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %88 = "tf.Identity"(%87) : (tensor<*xf32>) -> tensor<*xf32>
    %89 = "tf.StridedSlice"(%arg1, %cst_30, %cst_31, %cst_32) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 3 : i64}> : (tensor<*xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
    %90 = "tf.Fill"(%20, %89) : (tensor<*xi32>, tensor<*xf32>) -> tensor<*xf32>
    %91 = "tf.Identity"(%90) : (tensor<*xf32>) -> tensor<*xf32>
    return %88, %84, %17, %13, %91 : tensor<*xf32>, tensor<*xf32>, tensor<*xi32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @products(%arg0: tensor<2x1x3x4xf32> {tf._user_specified_name = "a"}, %arg1: tensor<3x4x2xf32> {tf._user_specified_name = "b"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "a,b", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal,identity_5_RetVal,identity_6_RetVal,identity_7_RetVal"}} {
    %0 = "tf.BatchMatMulV2"(%arg0, %arg1) <{adj_x = false, adj_y = false, grad_x = false, grad_y = false}> : (tensor<2x1x3x4xf32>, tensor<3x4x2xf32>) -> tensor<*xf32>
    %1 = "tf.Identity"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    %2 = "tf.BatchMatMulV2"(%arg1, %arg0) <{adj_x = true, adj_y = true, grad_x = false, grad_y = false}> : (tensor<3x4x2xf32>, tensor<2x1x3x4xf32>) -> tensor<*xf32>
    %3 = "tf.Identity"(%2) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Einsum"(%arg0, %arg1) <{equation = "...ij,bjk->...bki"}> : (tensor<2x1x3x4xf32>, tensor<3x4x2xf32>) -> tensor<*xf32>
    %5 = "tf.Identity"(%4) : (tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.Einsum"(%arg1) <{equation = "bjk->kb"}> : (tensor<3x4x2xf32>) -> tensor<*xf32>
    %7 = "tf.Identity"(%6) : (tensor<*xf32>) -> tensor<*xf32>
    %cst = "tf.Const"() <{value = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_0 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_1 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %8 = "tf.StridedSlice"(%arg1, %cst, %cst_0, %cst_1) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<3x4x2xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xf32>
    %9 = "tf.BatchMatMulV2"(%arg0, %8) <{adj_x = false, adj_y = false, grad_x = false, grad_y = false}> : (tensor<2x1x3x4xf32>, tensor<*xf32>) -> tensor<*xf32>
    %10 = "tf.Identity"(%9) : (tensor<*xf32>) -> tensor<*xf32>
    %cst_2 = "tf.Const"() <{value = dense<0> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_3 = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_4 = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %11 = "tf.StridedSlice"(%arg0, %cst_2, %cst_3, %cst_4) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 3 : i64}> : (tensor<2x1x3x4xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
    %12 = "tf.BatchMatMulV2"(%11, %arg1) <{adj_x = false, adj_y = false, grad_x = false, grad_y = false}> : (tensor<*xf32>, tensor<3x4x2xf32>) -> tensor<*xf32>
    %13 = "tf.Identity"(%12) : (tensor<*xf32>) -> tensor<*xf32>
    %cst_5 = "tf.Const"() <{value = dense<0> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_6 = "tf.Const"() <{value = dense<[0, 1]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_7 = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %14 = "tf.StridedSlice"(%arg0, %cst_5, %cst_6, %cst_7) <{begin_mask = 1 : i64, ellipsis_mask = 0 : i64, end_mask = 1 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 2 : i64}> : (tensor<2x1x3x4xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
    %cst_8 = "tf.Const"() <{value = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_9 = "tf.Const"() <{value = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_10 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %15 = "tf.StridedSlice"(%arg1, %cst_8, %cst_9, %cst_10) <{begin_mask = 1 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 0 : i64}> : (tensor<3x4x2xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xf32>
    %16 = "tf.BatchMatMulV2"(%14, %15) <{adj_x = false, adj_y = false, grad_x = false, grad_y = false}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %17 = "tf.Identity"(%16) : (tensor<*xf32>) -> tensor<*xf32>
    %cst_11 = "tf.Const"() <{value = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_12 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_13 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %18 = "tf.StridedSlice"(%arg1, %cst_11, %cst_12, %cst_13) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<3x4x2xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xf32>
    %cst_14 = "tf.Const"() <{value = dense<0> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_15 = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_16 = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %19 = "tf.StridedSlice"(%arg0, %cst_14, %cst_15, %cst_16) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 3 : i64}> : (tensor<2x1x3x4xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
    %20 = "tf.MatMul"(%18, %19) <{grad_a = false, grad_b = false, transpose_a = true, transpose_b = true}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %21 = "tf.Identity"(%20) : (tensor<*xf32>) -> tensor<*xf32>
    return %1, %10, %13, %17, %3, %21, %5, %7 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @images(%arg0: tensor<1x4x6x2xf32> {tf._user_specified_name = "x"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal,identity_5_RetVal,identity_6_RetVal,identity_7_RetVal,identity_8_RetVal,identity_9_RetVal,identity_10_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<[3, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_0 = "tf.Const"() <{value = dense<[[0, 1], [1, 0]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
    %cst_1 = "tf.Const"() <{value = dense<[7, 4]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_2 = "tf.Const"() <{value = dense<[7, 4]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_3 = "tf.Const"() <{value = dense<[7, 4]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_4 = "tf.Const"() <{value = dense<[7, 4]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_5 = "tf.Const"() <{value = dense<[7, 4]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_6 = "tf.Const"() <{value = dense<[7, 4]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_7 = "tf.Const"() <{value = dense<[2, 3]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_8 = "tf.Const"() <{value = dense<[[1, 1], [0, 0]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
    %cst_9 = "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %cst_10 = "tf.Const"() <{value = dense<[0, 3, 1, 2]> : tensor<4xi32>}> : () -> tensor<4xi32>
    %0 = "tf.ResizeBilinear"(%arg0, %cst_1) <{align_corners = false, half_pixel_centers = false}> : (tensor<1x4x6x2xf32>, tensor<2xi32>) -> tensor<*xf32>
    %1 = "tf.Identity"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    %2 = "tf.ResizeBilinear"(%arg0, %cst_2) <{align_corners = true, half_pixel_centers = false}> : (tensor<1x4x6x2xf32>, tensor<2xi32>) -> tensor<*xf32>
    %3 = "tf.Identity"(%2) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.ResizeBilinear"(%arg0, %cst_3) <{align_corners = false, half_pixel_centers = true}> : (tensor<1x4x6x2xf32>, tensor<2xi32>) -> tensor<*xf32>
    %5 = "tf.Identity"(%4) : (tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.ResizeNearestNeighbor"(%arg0, %cst_4) <{align_corners = false, half_pixel_centers = false}> : (tensor<1x4x6x2xf32>, tensor<2xi32>) -> tensor<*xf32>
    %7 = "tf.Identity"(%6) : (tensor<*xf32>) -> tensor<*xf32>
    %8 = "tf.ResizeNearestNeighbor"(%arg0, %cst_5) <{align_corners = true, half_pixel_centers = false}> : (tensor<1x4x6x2xf32>, tensor<2xi32>) -> tensor<*xf32>
    %9 = "tf.Identity"(%8) : (tensor<*xf32>) -> tensor<*xf32>
    %10 = "tf.ResizeNearestNeighbor"(%arg0, %cst_6) <{align_corners = false, half_pixel_centers = true}> : (tensor<1x4x6x2xf32>, tensor<2xi32>) -> tensor<*xf32>
    %11 = "tf.Identity"(%10) : (tensor<*xf32>) -> tensor<*xf32>
    %12 = "tf.SpaceToBatchND"(%arg0, %cst_7, %cst_8) : (tensor<1x4x6x2xf32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<*xf32>
    %13 = "tf.BatchToSpaceND"(%12, %cst, %cst_0) : (tensor<*xf32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<*xf32>
    %14 = "tf.Identity"(%13) : (tensor<*xf32>) -> tensor<*xf32>
    %15 = "tf.Identity"(%12) : (tensor<*xf32>) -> tensor<*xf32>
    %16 = "tf.SpaceToDepth"(%arg0) <{block_size = 2 : i64, data_format = "NHWC"}> : (tensor<1x4x6x2xf32>) -> tensor<*xf32>
    %17 = "tf.Identity"(%16) : (tensor<*xf32>) -> tensor<*xf32>
    %18 = "tf.Mul"(%16, %cst_9) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
    %19 = "tf.DepthToSpace"(%18) <{block_size = 2 : i64, data_format = "NHWC"}> : (tensor<*xf32>) -> tensor<*xf32>
    %20 = "tf.Identity"(%19) : (tensor<*xf32>) -> tensor<*xf32>
    %21 = "tf.Transpose"(%arg0, %cst_10) : (tensor<1x4x6x2xf32>, tensor<4xi32>) -> tensor<*xf32>
    %22 = "tf.SpaceToDepth"(%21) <{block_size = 2 : i64, data_format = "NCHW"}> : (tensor<*xf32>) -> tensor<*xf32>
    %23 = "tf.Identity"(%22) : (tensor<*xf32>) -> tensor<*xf32>
    return %17, %20, %23, %15, %14, %1, %3, %5, %7, %9, %11 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @activations(%arg0: tensor<2x3x2x2xf32> {tf._user_specified_name = "inputs_0"}, %arg1: tensor<3xf32> {tf._user_specified_name = "inputs_1"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0,inputs_1", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %cst_0 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_1 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@add_1"], device = ""} : () -> tensor<0xi32>
    %cst_2 = "tf.Const"() <{value = dense<[2, 3, 2, 2]> : tensor<4xi32>}> {_class = ["loc:@add_1"], device = ""} : () -> tensor<4xi32>
    %cst_3 = "tf.Const"() <{value = dense<[0, 1, 2, 3]> : tensor<4xi32>}> {_class = ["loc:@add_1"], device = ""} : () -> tensor<4xi32>
    %cst_4 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst_0, %cst_4) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %cst_5 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@mul"], device = ""} : () -> tensor<0xi32>
    %cst_6 = "tf.Const"() <{value = dense<[2, 3, 2, 2]> : tensor<4xi32>}> {_class = ["loc:@mul"], device = ""} : () -> tensor<4xi32>
    %cst_7 = "tf.Const"() <{value = dense<[0, 1, 2, 3]> : tensor<4xi32>}> {_class = ["loc:@mul"], device = ""} : () -> tensor<4xi32>
    %1 = "tf.BiasAdd"(%arg0, %arg1) <{data_format = "NCHW"}> : (tensor<2x3x2x2xf32>, tensor<3xf32>) -> tensor<*xf32>
    %2 = "tf.Relu"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.Sigmoid"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Rsqrt"(%3) : (tensor<*xf32>) -> tensor<*xf32>
    %5 = "tf.Tanh"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.AddV2"(%cst, %5) : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32>
    %7 = "tf.Sqrt"(%6) : (tensor<*xf32>) -> tensor<*xf32>
    %8 = "tf.Mul"(%4, %7) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %cst_8 = "tf.Const"() <{value = dense<4.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %9 = "tf.Mul"(%cst_8, %1) : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32>
    %10 = "tf.Relu6"(%9) : (tensor<*xf32>) -> tensor<*xf32>
    %11 = "tf.AddV2"(%2, %10) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %12 = "tf.AddV2"(%11, %8) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %13 = "tf.Identity"(%12) : (tensor<*xf32>) -> tensor<*xf32>
    %14 = "tf.L2Loss"(%12) : (tensor<*xf32>) -> tensor<*xf32>
    %15 = "tf.Mul"(%12, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %16 = "tf.ReluGrad"(%15, %2) {_class = ["loc:@Relu"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %17 = "tf.Mul"(%15, %7) {_class = ["loc:@mul_1"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %18 = "tf.RsqrtGrad"(%4, %17) {_class = ["loc:@Rsqrt"], _has_manual_control_dependencies = true, device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %19 = "tf.SigmoidGrad"(%3, %18) {_class = ["loc:@Sigmoid"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %20 = "tf.Mul"(%15, %4) {_class = ["loc:@mul_1"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %21 = "tf.SqrtGrad"(%7, %20) {_class = ["loc:@Sqrt"], _has_manual_control_dependencies = true, device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %22 = "tf.TanhGrad"(%5, %21) {_class = ["loc:@Tanh"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %23 = "tf.Sum"(%21, %cst_3) <{keep_dims = true}> {_class = ["loc:@add_1"], device = ""} : (tensor<*xf32>, tensor<4xi32>) -> tensor<*xf32>
    %24 = "tf.Reshape"(%23, %cst_1) {_class = ["loc:@add_1"], device = ""} : (tensor<*xf32>, tensor<0xi32>) -> tensor<*xf32>
    %25 = "tf.Relu6Grad"(%15, %10) {_class = ["loc:@Relu6"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %26 = "tf.Mul"(%25, %1) {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %27 = "tf.Sum"(%26, %cst_7) <{keep_dims = true}> {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<4xi32>) -> tensor<*xf32>
    %28 = "tf.Reshape"(%27, %cst_5) {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<0xi32>) -> tensor<*xf32>
    %29 = "tf.Mul"(%cst_8, %25) {_class = ["loc:@mul"], device = ""} : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32>
    %30 = "tf.AddN"(%16, %29, %19, %22) {_class = ["loc:@Relu"], device = ""} : (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %31 = "tf.Identity"(%30) : (tensor<*xf32>) -> tensor<*xf32>
    %32 = "tf.BiasAddGrad"(%30) <{data_format = "NCHW"}> {_class = ["loc:@BiasAdd"], device = ""} : (tensor<*xf32>) -> tensor<*xf32>
    %33 = "tf.Identity"(%32) : (tensor<*xf32>) -> tensor<*xf32>
    return %13, %31, %33 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @soft_activations(%arg0: tensor<8xf32> {tf._user_specified_name = "inputs_0"}) -> (tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> {_class = ["loc:@Elu"], device = ""} : () -> tensor<f32>
    %cst_0 = "tf.Const"() <{value = dense<1.05070102> : tensor<f32>}> {_class = ["loc:@Selu"], device = ""} : () -> tensor<f32>
    %cst_1 = "tf.Const"() <{value = dense<1.75809932> : tensor<f32>}> {_class = ["loc:@Selu"], device = ""} : () -> tensor<f32>
    %cst_2 = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> {_class = ["loc:@Selu"], device = ""} : () -> tensor<f32>
    %cst_3 = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> {_class = ["loc:@Selu"], device = ""} : () -> tensor<f32>
    %cst_4 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_5 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst_4, %cst_5) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %cst_6 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@mul"], device = ""} : () -> tensor<0xi32>
    %cst_7 = "tf.Const"() <{value = dense<8> : tensor<1xi32>}> {_class = ["loc:@mul"], device = ""} : () -> tensor<1xi32>
    %cst_8 = "tf.Const"() <{value = dense<0> : tensor<1xi32>}> {_class = ["loc:@mul"], device = ""} : () -> tensor<1xi32>
    %1 = "tf.Elu"(%arg0) : (tensor<8xf32>) -> tensor<*xf32>
    %2 = "tf.LeakyRelu"(%arg0) <{alpha = 3.000000e-01 : f32}> : (tensor<8xf32>) -> tensor<*xf32>
    %3 = "tf.AddV2"(%2, %1) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Softplus"(%arg0) : (tensor<8xf32>) -> tensor<*xf32>
    %5 = "tf.Minimum"(%arg0, %cst) {_class = ["loc:@Elu"], device = ""} : (tensor<8xf32>, tensor<f32>) -> tensor<*xf32>
    %6 = "tf.Exp"(%5) {_class = ["loc:@Elu"], device = ""} : (tensor<*xf32>) -> tensor<*xf32>
    %cst_9 = "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %7 = "tf.Mul"(%cst_9, %arg0) : (tensor<f32>, tensor<8xf32>) -> tensor<*xf32>
    %8 = "tf.Selu"(%7) : (tensor<*xf32>) -> tensor<*xf32>
    %9 = "tf.AddV2"(%3, %8) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %10 = "tf.AddV2"(%9, %4) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %11 = "tf.Identity"(%10) : (tensor<*xf32>) -> tensor<*xf32>
    %12 = "tf.L2Loss"(%10) : (tensor<*xf32>) -> tensor<*xf32>
    %13 = "tf.Mul"(%10, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %14 = "tf.Mul"(%13, %6) {_class = ["loc:@Elu"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %15 = "tf.LeakyReluGrad"(%13, %arg0) <{alpha = 3.000000e-01 : f32}> {_class = ["loc:@LeakyRelu"], device = ""} : (tensor<*xf32>, tensor<8xf32>) -> tensor<*xf32>
    %16 = "tf.SoftplusGrad"(%13, %arg0) {_class = ["loc:@Softplus"], device = ""} : (tensor<*xf32>, tensor<8xf32>) -> tensor<*xf32>
    %17 = "tf.IsNan"(%7) {_class = ["loc:@Selu"], device = ""} : (tensor<*xf32>) -> tensor<*xi1>
    %18 = "tf.Less"(%7, %cst_2) {_class = ["loc:@Selu"], device = ""} : (tensor<*xf32>, tensor<f32>) -> tensor<*xi1>
    %19 = "tf.Minimum"(%7, %cst_3) {_class = ["loc:@Selu"], device = ""} : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
    %20 = "tf.Exp"(%19) {_class = ["loc:@Selu"], device = ""} : (tensor<*xf32>) -> tensor<*xf32>
    %21 = "tf.Mul"(%cst_1, %20) {_class = ["loc:@Selu"], device = ""} : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32>
    %22 = "tf.SelectV2"(%18, %21, %cst_0) {_class = ["loc:@Selu"], device = ""} : (tensor<*xi1>, tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
    %23 = "tf.SelectV2"(%17, %7, %22) {_class = ["loc:@Selu"], device = ""} : (tensor<*xi1>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %24 = "tf.Mul"(%13, %23) {_class = ["loc:@Selu"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %25 = "tf.Mul"(%24, %arg0) {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<8xf32>) -> tensor<*xf32>
    %26 = "tf.Sum"(%25, %cst_8) <{keep_dims = true}> {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %27 = "tf.Reshape"(%26, %cst_6) {_class = ["loc:@mul"], device = ""} : (tensor<*xf32>, tensor<0xi32>) -> tensor<*xf32>
    %28 = "tf.Mul"(%cst_9, %24) {_class = ["loc:@mul"], device = ""} : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32>
    %29 = "tf.AddN"(%16, %15, %14, %28) {_class = ["loc:@Softplus"], device = ""} : (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %30 = "tf.Identity"(%29) : (tensor<*xf32>) -> tensor<*xf32>
    return %11, %30 : tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @slice_gradient(%arg0: tensor<2x4x6xf32> {tf._user_specified_name = "inputs_0"}) -> (tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_0 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst, %cst_0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %cst_1 = "tf.Const"() <{value = dense<[2, 4, 6]> : tensor<3xi32>}> {_class = ["loc:@strided_slice"], device = ""} : () -> tensor<3xi32>
    %cst_2 = "tf.Const"() <{value = dense<[0, 1, 0, 1]> : tensor<4xi32>}> {_class = ["loc:@strided_slice"], device = ""} : () -> tensor<4xi32>
    %cst_3 = "tf.Const"() <{value = dense<[0, 2, 0, 0]> : tensor<4xi32>}> {_class = ["loc:@strided_slice"], device = ""} : () -> tensor<4xi32>
    %cst_4 = "tf.Const"() <{value = dense<[2, 4, 6]> : tensor<3xi32>}> {_class = ["loc:@strided_slice"], device = ""} : () -> tensor<3xi32>
    %cst_5 = "tf.Const"() <{value = dense<[1, 1, -2, 3]> : tensor<4xi32>}> {_class = ["loc:@strided_slice"], device = ""} : () -> tensor<4xi32>
    %cst_6 = "tf.Const"() <{value = dense<[0, 1, 0, 1]> : tensor<4xi32>}> : () -> tensor<4xi32>
    %cst_7 = "tf.Const"() <{value = dense<[0, 2, 0, 0]> : tensor<4xi32>}> : () -> tensor<4xi32>
    %cst_8 = "tf.Const"() <{value = dense<[1, 1, -2, 3]> : tensor<4xi32>}> : () -> tensor<4xi32>
    %1 = "tf.StridedSlice"(%arg0, %cst_6, %cst_7, %cst_8) <{begin_mask = 4 : i64, ellipsis_mask = 0 : i64, end_mask = 12 : i64, new_axis_mask = 1 : i64, shrink_axis_mask = 2 : i64}> : (tensor<2x4x6xf32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.L2Loss"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%1, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %5 = "tf.StridedSliceGrad"(%cst_4, %cst_2, %cst_3, %cst_5, %4) <{begin_mask = 4 : i64, ellipsis_mask = 0 : i64, end_mask = 12 : i64, new_axis_mask = 1 : i64, shrink_axis_mask = 2 : i64}> {_class = ["loc:@strided_slice"], device = ""} : (tensor<3xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.Identity"(%5) : (tensor<*xf32>) -> tensor<*xf32>
    return %2, %6 : tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @local_response(%arg0: tensor<1x2x2x5xf32> {tf._user_specified_name = "x"}) -> tensor<*xf32> attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x", outputs = "identity_RetVal"}} {
    %0 = "tf.LRN"(%arg0) <{alpha = 5.000000e-01 : f32, beta = 7.500000e-01 : f32, bias = 2.000000e+00 : f32, depth_radius = 1 : i64}> : (tensor<1x2x2x5xf32>) -> tensor<*xf32>
    %1 = "tf.Identity"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    return %1 : tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @losses(%arg0: tensor<3x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<3xi32> {tf._user_specified_name = "labels"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x,labels", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal"}} {
    %loss, %backprop = "tf.SparseSoftmaxCrossEntropyWithLogits"(%arg0, %arg1) : (tensor<3x4xf32>, tensor<3xi32>) -> (tensor<*xf32>, tensor<*xf32>)
    %0 = "tf.Identity"(%loss) : (tensor<*xf32>) -> tensor<*xf32>
    %1 = "tf.Identity"(%backprop) : (tensor<*xf32>) -> tensor<*xf32>
    %2 = "tf.Mul"(%arg0, %arg0) : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<*xf32>
    %3 = "tf.Softmax"(%2) : (tensor<*xf32>) -> tensor<*xf32>
    %loss_0, %backprop_1 = "tf.SoftmaxCrossEntropyWithLogits"(%arg0, %3) : (tensor<3x4xf32>, tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>)
    %4 = "tf.Identity"(%loss_0) : (tensor<*xf32>) -> tensor<*xf32>
    %5 = "tf.Identity"(%backprop_1) : (tensor<*xf32>) -> tensor<*xf32>
    return %4, %5, %0, %1 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @control(%arg0: tensor<3xf32> {tf._user_specified_name = "x"}, %arg1: tensor<i32> {tf._user_specified_name = "n"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "assert_positive/assert_less/Assert/Assert", inputs = "x,n", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_0 = "tf.Const"() <{value = dense<"n > 0.  "> : tensor<!tf_type.string>}> : () -> tensor<!tf_type.string>
    %cst_1 = "tf.Const"() <{value = dense<"Condition x > 0 did not hold element-wise:"> : tensor<!tf_type.string>}> : () -> tensor<!tf_type.string>
    %cst_2 = "tf.Const"() <{value = dense<"x (n:0) = "> : tensor<!tf_type.string>}> : () -> tensor<!tf_type.string>
    %cst_3 = "tf.Const"() <{value = dense<"n > 0.  "> : tensor<!tf_type.string>}> : () -> tensor<!tf_type.string>
    %cst_4 = "tf.Const"() <{value = dense<"Condition x > 0 did not hold element-wise:"> : tensor<!tf_type.string>}> : () -> tensor<!tf_type.string>
    %cst_5 = "tf.Const"() <{value = dense<"x (n:0) = "> : tensor<!tf_type.string>}> : () -> tensor<!tf_type.string>
    %cst_6 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_7 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_8 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %0 = "tf.Range"(%cst_8, %cst_6, %cst_7) : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %1 = "tf.Less"(%cst, %arg1) : (tensor<i32>, tensor<i32>) -> tensor<*xi1>
    %2 = "tf.All"(%1, %0) <{keep_dims = false}> : (tensor<*xi1>, tensor<*xi32>) -> tensor<*xi1>
    "tf.Assert"(%2, %cst_0, %cst_1, %cst_2, %arg1) <{summarize = 3 : i64}> : (tensor<*xi1>, tensor<!tf_type.string>, tensor<!tf_type.string>, tensor<!tf_type.string>, tensor<i32>) -> ()
    "tf.NoOp"() : () -> ()
    %cst_9 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_10 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %3 = "tf.Range"(%cst_10, %arg1, %cst_9) : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %4 = "tf.Sub"(%arg1, %cst_10) : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %5 = "tf.FloorDiv"(%4, %cst_9) : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %6 = "tf.FloorMod"(%4, %cst_9) : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %cst_11 = "tf.Const"() <{value = dense<3> : tensor<i32>}> : () -> tensor<i32>
    %7 = "tf.Sub"(%arg1, %cst_11) : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %cst_12 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_13 = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
    %8:6 = "tf.While"(%cst_12, %cst_13, %cst_10, %arg0, %arg1, %cst_9) <{body = @while_body_9540, cond = @while_cond_9530, is_stateless = true, parallel_iterations = 10 : i64, shape_invariant}> {T = [i32, i32, i32, f32, i32, i32], _lower_using_switch_merge = true, _num_original_outputs = 6 : i64, _read_only_resource_inputs = [], device = "", output_shapes = [#tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<3>, #tf_type.shape<>, #tf_type.shape<>]} : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<3xf32>, tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<i32>, tensor<i32>, tensor<3xf32>, tensor<i32>, tensor<i32>)
    %9 = "tf.PartitionedCall"(%8#3) <{config = "", config_proto = "\0A\07\0A\03CPU\10\01\0A\07\0A\03GPU\10\002\02J\008\01\82\01\00\92\01\02J\00", executor_type = "", f = @__inference_sin_10390}> {_collective_manager_ids = [], _read_only_resource_inputs = [], device = ""} : (tensor<3xf32>) -> tensor<*xf32>
    %10 = "tf.Identity"(%9) : (tensor<*xf32>) -> tensor<*xf32>
    %11 = "tf.Case"(%arg1, %8#3) <{branches = [@switch_case_indexed_case_branch0_10050, @switch_case_indexed_case_branch1_10060], is_stateless = true}> {Tin = [f32], Tout = [f32], _lower_using_switch_merge = true, _read_only_resource_inputs = [], device = "", output_shapes = [#tf_type.shape<3>]} : (tensor<i32>, tensor<3xf32>) -> tensor<*xf32>
    %12 = "tf.Identity"(%11) : (tensor<*xf32>) -> tensor<*xf32>
    %13 = "tf.Identity"(%12) : (tensor<*xf32>) -> tensor<*xf32>
    %14 = "tf.Case"(%7, %8#3) <{branches = [@switch_case_1_indexed_case_branch0_10210, @switch_case_1_indexed_case_branch1_10220], is_stateless = true}> {Tin = [f32], Tout = [f32], _lower_using_switch_merge = true, _read_only_resource_inputs = [], device = "", output_shapes = [#tf_type.shape<3>]} : (tensor<*xi32>, tensor<3xf32>) -> tensor<*xf32>
    %15 = "tf.Identity"(%14) : (tensor<*xf32>) -> tensor<*xf32>
    %16 = "tf.Identity"(%15) : (tensor<*xf32>) -> tensor<*xf32>
    %cst_14 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %17 = "tf.NotEqual"(%6, %cst_14) <{incompatible_shape_error = true}> : (tensor<*xi32>, tensor<i32>) -> tensor<*xi1>
    %18 = "tf.Cast"(%17) <{Truncate = false}> : (tensor<*xi1>) -> tensor<*xi32>
    %19 = "tf.AddV2"(%5, %18) : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
    %cst_15 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %20 = "tf.Maximum"(%19, %cst_15) : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    return %13, %16, %10 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
  func.func private @while_body_9540(%arg0: tensor<i32> {tf._user_specified_name = "while/loop_counter"}, %arg1: tensor<i32> {tf._user_specified_name = "while/maximum_iterations"}, %arg2: tensor<i32>, %arg3: tensor<3xf32>, %arg4: tensor<i32> {tf._user_specified_name = "n"}, %arg5: tensor<i32> {tf._user_specified_name = "range/delta"}) -> (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xf32>, tensor<i32>, tensor<i32>) attributes {tf._construction_context = "kEagerRuntime"} {
    %cst = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_0 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_1 = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
    %0 = "tf.AddV2"(%arg2, %arg5) : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %1 = "tf.Identity"(%0) : (tensor<*xi32>) -> tensor<*xi32>
    %2 = "tf.FloorMod"(%arg2, %cst_1) : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %3 = "tf.Equal"(%2, %cst) <{incompatible_shape_error = false}> : (tensor<*xi32>, tensor<i32>) -> tensor<*xi1>
    %4 = "tf.If"(%3, %arg3) <{else_branch = @while_cond_false_9760, is_stateless = true, then_branch = @while_cond_true_9750}> {Tcond = i1, Tin = [f32], Tout = [f32], _lower_using_switch_merge = true, _read_only_resource_inputs = [], device = "", output_shapes = [#tf_type.shape<3>]} : (tensor<*xi1>, tensor<3xf32>) -> tensor<*xf32>
    %5 = "tf.Identity"(%4) : (tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.Identity"(%5) : (tensor<*xf32>) -> tensor<*xf32>
    %7 = "tf.AddV2"(%arg0, %cst_0) : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
    %8 = "tf.Identity"(%7) : (tensor<*xi32>) -> tensor<*xi32>
    %9 = "tf.Identity"(%arg1) : (tensor<i32>) -> tensor<*xi32>
    return %8, %9, %1, %6, %arg4, %arg5 : tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xf32>, tensor<i32>, tensor<i32>
  }
  func.func private @while_cond_9530(%arg0: tensor<i32> {tf._user_specified_name = "while/loop_counter"}, %arg1: tensor<i32> {tf._user_specified_name = "while/maximum_iterations"}, %arg2: tensor<i32>, %arg3: tensor<3xf32>, %arg4: tensor<i32> {tf._user_specified_name = "n"}, %arg5: tensor<*xi32>) -> tensor<*xi1> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = "tf.Less"(%arg2, %arg4) : (tensor<i32>, tensor<i32>) -> tensor<*xi1>
    %1 = "tf.Identity"(%0) : (tensor<*xi1>) -> tensor<*xi1>
    return %1 : tensor<*xi1>
  }
  func.func private @__inference_sin_10390(%arg0: tensor<3xf32> {tf._user_specified_name = "x"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = "tf.Sin"(%arg0) : (tensor<3xf32>) -> tensor<*xf32>
    %1 = "tf.Identity"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    return %1 : tensor<*xf32>
  }
  func.func private @switch_case_indexed_case_branch0_10050(%arg0: tensor<3xf32> {tf._user_specified_name = "while"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %cst = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %0 = "tf.AddV2"(%arg0, %cst) : (tensor<3xf32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Identity"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    return %1 : tensor<*xf32>
  }
  func.func private @switch_case_indexed_case_branch1_10060(%arg0: tensor<3xf32> {tf._user_specified_name = "while"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %cst = "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %0 = "tf.AddV2"(%arg0, %cst) : (tensor<3xf32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Identity"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    return %1 : tensor<*xf32>
  }
  func.func private @switch_case_1_indexed_case_branch0_10210(%arg0: tensor<3xf32> {tf._user_specified_name = "while"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %cst = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %0 = "tf.AddV2"(%arg0, %cst) : (tensor<3xf32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Identity"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    return %1 : tensor<*xf32>
  }
  func.func private @switch_case_1_indexed_case_branch1_10220(%arg0: tensor<3xf32> {tf._user_specified_name = "while"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %cst = "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %0 = "tf.AddV2"(%arg0, %cst) : (tensor<3xf32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Identity"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    return %1 : tensor<*xf32>
  }
  func.func private @while_cond_false_9760(%arg0: tensor<3xf32> {tf._user_specified_name = "while/Placeholder_1"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %cst = "tf.Const"() <{value = dense<3> : tensor<1xi32>}> : () -> tensor<1xi32>
    %0 = "tf.Mul"(%arg0, %arg0) : (tensor<3xf32>, tensor<3xf32>) -> tensor<*xf32>
    %1 = "tf.Reshape"(%0, %cst) : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    return %2 : tensor<*xf32>
  }
  func.func private @while_cond_true_9750(%arg0: tensor<3xf32> {tf._user_specified_name = "while/Placeholder_1"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %cst = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %0 = "tf.AddV2"(%arg0, %cst) : (tensor<3xf32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Identity"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    return %1 : tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @control_regions(%arg0: tensor<3xf32> {tf._user_specified_name = "x"}, %arg1: tensor<i32> {tf._user_specified_name = "n"}) -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "assert_positive/assert_less/Assert/Assert", inputs = "x,n", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %cst_0 = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
    %cst_1 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %cst_2 = "tf.Const"() <{value = dense<3> : tensor<i32>}> : () -> tensor<i32>
    %cst_3 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_4 = "tf.Const"() <{value = dense<"n > 0.  "> : tensor<!tf_type.string>}> : () -> tensor<!tf_type.string>
    %cst_5 = "tf.Const"() <{value = dense<"Condition x > 0 did not hold element-wise:"> : tensor<!tf_type.string>}> : () -> tensor<!tf_type.string>
    %cst_6 = "tf.Const"() <{value = dense<"x (n:0) = "> : tensor<!tf_type.string>}> : () -> tensor<!tf_type.string>
    %cst_7 = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %cst_8 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> : () -> tensor<0xi32>
    %0 = "tf.Less"(%cst_3, %arg1) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %1 = "tf.All"(%0, %cst_8) <{keep_dims = false}> : (tensor<i1>, tensor<0xi32>) -> tensor<i1>
    "tf.Assert"(%1, %cst_4, %cst_5, %cst_6, %arg1) <{summarize = 3 : i64}> : (tensor<i1>, tensor<!tf_type.string>, tensor<!tf_type.string>, tensor<!tf_type.string>, tensor<i32>) -> ()
    %2 = "tf.Sub"(%arg1, %cst_2) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %3:3 = "tf.WhileRegion"(%cst_3, %cst_3, %arg0) <{is_stateless = true, parallel_iterations = 10 : i64, shape_invariant}> ({
    ^bb0(%arg2: tensor<i32>, %arg3: tensor<i32>, %arg4: tensor<3xf32>):
      %13 = "tf.Less"(%arg3, %arg1) : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %14 = "tf.Identity"(%13) : (tensor<i1>) -> tensor<i1>
      "tf.Yield"(%14) : (tensor<i1>) -> ()
    }, {
    ^bb0(%arg2: tensor<i32>, %arg3: tensor<i32>, %arg4: tensor<3xf32>):
      %13 = "tf.AddV2"(%arg3, %cst_7) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      %14 = "tf.Identity"(%13) : (tensor<i32>) -> tensor<i32>
      %15 = "tf.FloorMod"(%arg3, %cst_0) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      %16 = "tf.Equal"(%15, %cst_3) <{incompatible_shape_error = true}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %17 = "tf.IfRegion"(%16) <{_else_func_name = "while_cond_false_9760", _then_func_name = "while_cond_true_9750", is_stateless = true}> ({
        %22 = "tf.AddV2"(%arg4, %cst_1) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
        %23 = "tf.Identity"(%22) : (tensor<3xf32>) -> tensor<3xf32>
        "tf.Yield"(%23) : (tensor<3xf32>) -> ()
      }, {
        %22 = "tf.Mul"(%arg4, %arg4) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
        %23 = "tf.Identity"(%22) : (tensor<3xf32>) -> tensor<3xf32>
        "tf.Yield"(%23) : (tensor<3xf32>) -> ()
      }) {_lower_using_switch_merge = true, _read_only_resource_inputs = [], device = ""} : (tensor<i1>) -> tensor<3xf32>
      %18 = "tf.Identity"(%17) : (tensor<3xf32>) -> tensor<3xf32>
      %19 = "tf.Identity"(%18) : (tensor<3xf32>) -> tensor<3xf32>
      %20 = "tf.AddV2"(%arg2, %cst_7) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      %21 = "tf.Identity"(%20) : (tensor<i32>) -> tensor<i32>
      "tf.Yield"(%21, %14, %19) : (tensor<i32>, tensor<i32>, tensor<3xf32>) -> ()
    }) {_lower_using_switch_merge = true, _num_original_outputs = 6 : i64, _read_only_resource_inputs = [], device = ""} : (tensor<i32>, tensor<i32>, tensor<3xf32>) -> (tensor<i32>, tensor<i32>, tensor<3xf32>)
    %4 = "tf.Sin"(%3#2) : (tensor<3xf32>) -> tensor<3xf32>
    %5 = "tf.Identity"(%4) : (tensor<3xf32>) -> tensor<3xf32>
    %6 = "tf.Identity"(%5) : (tensor<3xf32>) -> tensor<3xf32>
    %7 = "tf.CaseRegion"(%arg1) <{is_stateless = true}> ({
      %13 = "tf.AddV2"(%3#2, %cst_1) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
      %14 = "tf.Identity"(%13) : (tensor<3xf32>) -> tensor<3xf32>
      "tf.Yield"(%14) : (tensor<3xf32>) -> ()
    }, {
      %13 = "tf.AddV2"(%3#2, %cst) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
      %14 = "tf.Identity"(%13) : (tensor<3xf32>) -> tensor<3xf32>
      "tf.Yield"(%14) : (tensor<3xf32>) -> ()
    }) {_lower_using_switch_merge = true, _read_only_resource_inputs = [], device = ""} : (tensor<i32>) -> tensor<3xf32>
    %8 = "tf.Identity"(%7) : (tensor<3xf32>) -> tensor<3xf32>
    %9 = "tf.Identity"(%8) : (tensor<3xf32>) -> tensor<3xf32>
    %10 = "tf.CaseRegion"(%2) <{is_stateless = true}> ({
      %13 = "tf.AddV2"(%3#2, %cst_1) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
      %14 = "tf.Identity"(%13) : (tensor<3xf32>) -> tensor<3xf32>
      "tf.Yield"(%14) : (tensor<3xf32>) -> ()
    }, {
      %13 = "tf.AddV2"(%3#2, %cst) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
      %14 = "tf.Identity"(%13) : (tensor<3xf32>) -> tensor<3xf32>
      "tf.Yield"(%14) : (tensor<3xf32>) -> ()
    }) {_lower_using_switch_merge = true, _read_only_resource_inputs = [], device = ""} : (tensor<i32>) -> tensor<3xf32>
    %11 = "tf.Identity"(%10) : (tensor<3xf32>) -> tensor<3xf32>
    %12 = "tf.Identity"(%11) : (tensor<3xf32>) -> tensor<3xf32>
    return %9, %12, %6 : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @conv_same(%arg0: tensor<2x6x5x2xf32> {tf._user_specified_name = "inputs_0"}, %arg1: tensor<3x2x2x3xf32> {tf._user_specified_name = "inputs_1"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0,inputs_1", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_0 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst, %cst_0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Conv2D"(%arg0, %arg1) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 2, 2, 1], use_cudnn_on_gpu = true}> : (tensor<2x6x5x2xf32>, tensor<3x2x2x3xf32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.L2Loss"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%1, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %5:2 = "tf.ShapeN"(%arg0, %arg1) {_class = ["loc:@Conv2D"], device = ""} : (tensor<2x6x5x2xf32>, tensor<3x2x2x3xf32>) -> (tensor<*xi32>, tensor<*xi32>)
    %6 = "tf.Conv2DBackpropFilter"(%arg0, %5#1, %4) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 2, 2, 1], use_cudnn_on_gpu = true}> {_class = ["loc:@Conv2D"], device = ""} : (tensor<2x6x5x2xf32>, tensor<*xi32>, tensor<*xf32>) -> tensor<*xf32>
    %7 = "tf.Identity"(%6) : (tensor<*xf32>) -> tensor<*xf32>
    %8 = "tf.Conv2DBackpropInput"(%5#0, %arg1, %4) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 2, 2, 1], use_cudnn_on_gpu = true}> {_class = ["loc:@Conv2D"], device = ""} : (tensor<*xi32>, tensor<3x2x2x3xf32>, tensor<*xf32>) -> tensor<*xf32>
    %9 = "tf.Identity"(%8) : (tensor<*xf32>) -> tensor<*xf32>
    return %2, %9, %7 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @conv_valid(%arg0: tensor<1x8x7x2xf32> {tf._user_specified_name = "inputs_0"}, %arg1: tensor<3x2x2x2xf32> {tf._user_specified_name = "inputs_1"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0,inputs_1", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_0 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst, %cst_0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Conv2D"(%arg0, %arg1) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "VALID", strides = [1, 2, 3, 1], use_cudnn_on_gpu = true}> : (tensor<1x8x7x2xf32>, tensor<3x2x2x2xf32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.L2Loss"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%1, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %5:2 = "tf.ShapeN"(%arg0, %arg1) {_class = ["loc:@Conv2D"], device = ""} : (tensor<1x8x7x2xf32>, tensor<3x2x2x2xf32>) -> (tensor<*xi32>, tensor<*xi32>)
    %6 = "tf.Conv2DBackpropFilter"(%arg0, %5#1, %4) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "VALID", strides = [1, 2, 3, 1], use_cudnn_on_gpu = true}> {_class = ["loc:@Conv2D"], device = ""} : (tensor<1x8x7x2xf32>, tensor<*xi32>, tensor<*xf32>) -> tensor<*xf32>
    %7 = "tf.Identity"(%6) : (tensor<*xf32>) -> tensor<*xf32>
    %8 = "tf.Conv2DBackpropInput"(%5#0, %arg1, %4) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "VALID", strides = [1, 2, 3, 1], use_cudnn_on_gpu = true}> {_class = ["loc:@Conv2D"], device = ""} : (tensor<*xi32>, tensor<3x2x2x2xf32>, tensor<*xf32>) -> tensor<*xf32>
    %9 = "tf.Identity"(%8) : (tensor<*xf32>) -> tensor<*xf32>
    return %2, %9, %7 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @conv_dilated(%arg0: tensor<1x6x6x2xf32> {tf._user_specified_name = "inputs_0"}, %arg1: tensor<2x3x2x2xf32> {tf._user_specified_name = "inputs_1"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0,inputs_1", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_0 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst, %cst_0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Conv2D"(%arg0, %arg1) <{data_format = "NHWC", dilations = [1, 3, 2, 1], explicit_paddings = [], padding = "SAME", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> : (tensor<1x6x6x2xf32>, tensor<2x3x2x2xf32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.L2Loss"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%1, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %5:2 = "tf.ShapeN"(%arg0, %arg1) {_class = ["loc:@Conv2D"], device = ""} : (tensor<1x6x6x2xf32>, tensor<2x3x2x2xf32>) -> (tensor<*xi32>, tensor<*xi32>)
    %6 = "tf.Conv2DBackpropFilter"(%arg0, %5#1, %4) <{data_format = "NHWC", dilations = [1, 3, 2, 1], explicit_paddings = [], padding = "SAME", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> {_class = ["loc:@Conv2D"], device = ""} : (tensor<1x6x6x2xf32>, tensor<*xi32>, tensor<*xf32>) -> tensor<*xf32>
    %7 = "tf.Identity"(%6) : (tensor<*xf32>) -> tensor<*xf32>
    %8 = "tf.Conv2DBackpropInput"(%5#0, %arg1, %4) <{data_format = "NHWC", dilations = [1, 3, 2, 1], explicit_paddings = [], padding = "SAME", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> {_class = ["loc:@Conv2D"], device = ""} : (tensor<*xi32>, tensor<2x3x2x2xf32>, tensor<*xf32>) -> tensor<*xf32>
    %9 = "tf.Identity"(%8) : (tensor<*xf32>) -> tensor<*xf32>
    return %2, %9, %7 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @conv_explicit_nchw(%arg0: tensor<2x2x4x5xf32> {tf._user_specified_name = "inputs_0"}, %arg1: tensor<3x3x2x3xf32> {tf._user_specified_name = "inputs_1"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0,inputs_1", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_0 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst, %cst_0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Conv2D"(%arg0, %arg1) <{data_format = "NCHW", dilations = [1, 1, 1, 1], explicit_paddings = [0, 0, 0, 0, 2, 1, 0, 3], padding = "EXPLICIT", strides = [1, 1, 1, 2], use_cudnn_on_gpu = true}> : (tensor<2x2x4x5xf32>, tensor<3x3x2x3xf32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.L2Loss"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%1, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %5:2 = "tf.ShapeN"(%arg0, %arg1) {_class = ["loc:@Conv2D"], device = ""} : (tensor<2x2x4x5xf32>, tensor<3x3x2x3xf32>) -> (tensor<*xi32>, tensor<*xi32>)
    %6 = "tf.Conv2DBackpropFilter"(%arg0, %5#1, %4) <{data_format = "NCHW", dilations = [1, 1, 1, 1], explicit_paddings = [0, 0, 0, 0, 2, 1, 0, 3], padding = "EXPLICIT", strides = [1, 1, 1, 2], use_cudnn_on_gpu = true}> {_class = ["loc:@Conv2D"], device = ""} : (tensor<2x2x4x5xf32>, tensor<*xi32>, tensor<*xf32>) -> tensor<*xf32>
    %7 = "tf.Identity"(%6) : (tensor<*xf32>) -> tensor<*xf32>
    %8 = "tf.Conv2DBackpropInput"(%5#0, %arg1, %4) <{data_format = "NCHW", dilations = [1, 1, 1, 1], explicit_paddings = [0, 0, 0, 0, 2, 1, 0, 3], padding = "EXPLICIT", strides = [1, 1, 1, 2], use_cudnn_on_gpu = true}> {_class = ["loc:@Conv2D"], device = ""} : (tensor<*xi32>, tensor<3x3x2x3xf32>, tensor<*xf32>) -> tensor<*xf32>
    %9 = "tf.Identity"(%8) : (tensor<*xf32>) -> tensor<*xf32>
    return %2, %9, %7 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @conv_grouped(%arg0: tensor<2x4x4x4xf32> {tf._user_specified_name = "inputs_0"}, %arg1: tensor<2x2x2x6xf32> {tf._user_specified_name = "inputs_1"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0,inputs_1", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_0 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst, %cst_0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Conv2D"(%arg0, %arg1) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> : (tensor<2x4x4x4xf32>, tensor<2x2x2x6xf32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.L2Loss"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%1, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %5:2 = "tf.ShapeN"(%arg0, %arg1) {_class = ["loc:@Conv2D"], device = ""} : (tensor<2x4x4x4xf32>, tensor<2x2x2x6xf32>) -> (tensor<*xi32>, tensor<*xi32>)
    %6 = "tf.Conv2DBackpropFilter"(%arg0, %5#1, %4) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> {_class = ["loc:@Conv2D"], device = ""} : (tensor<2x4x4x4xf32>, tensor<*xi32>, tensor<*xf32>) -> tensor<*xf32>
    %7 = "tf.Identity"(%6) : (tensor<*xf32>) -> tensor<*xf32>
    %8 = "tf.Conv2DBackpropInput"(%5#0, %arg1, %4) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> {_class = ["loc:@Conv2D"], device = ""} : (tensor<*xi32>, tensor<2x2x2x6xf32>, tensor<*xf32>) -> tensor<*xf32>
    %9 = "tf.Identity"(%8) : (tensor<*xf32>) -> tensor<*xf32>
    return %2, %9, %7 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @conv_3d(%arg0: tensor<1x3x4x3x2xf32> {tf._user_specified_name = "inputs_0"}, %arg1: tensor<2x2x2x2x2xf32> {tf._user_specified_name = "inputs_1"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0,inputs_1", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_0 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst, %cst_0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Conv3D"(%arg0, %arg1) <{data_format = "NDHWC", dilations = [1, 1, 1, 1, 1], padding = "SAME", strides = [1, 1, 2, 1, 1]}> : (tensor<1x3x4x3x2xf32>, tensor<2x2x2x2x2xf32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.L2Loss"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%1, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %5:2 = "tf.ShapeN"(%arg0, %arg1) {_class = ["loc:@Conv3D"], device = ""} : (tensor<1x3x4x3x2xf32>, tensor<2x2x2x2x2xf32>) -> (tensor<*xi32>, tensor<*xi32>)
    %6 = "tf.Conv3DBackpropFilterV2"(%arg0, %5#1, %4) <{data_format = "NDHWC", dilations = [1, 1, 1, 1, 1], padding = "SAME", strides = [1, 1, 2, 1, 1]}> {_class = ["loc:@Conv3D"], device = ""} : (tensor<1x3x4x3x2xf32>, tensor<*xi32>, tensor<*xf32>) -> tensor<*xf32>
    %7 = "tf.Identity"(%6) : (tensor<*xf32>) -> tensor<*xf32>
    %8 = "tf.Conv3DBackpropInputV2"(%5#0, %arg1, %4) <{data_format = "NDHWC", dilations = [1, 1, 1, 1, 1], padding = "SAME", strides = [1, 1, 2, 1, 1]}> {_class = ["loc:@Conv3D"], device = ""} : (tensor<*xi32>, tensor<2x2x2x2x2xf32>, tensor<*xf32>) -> tensor<*xf32>
    %9 = "tf.Identity"(%8) : (tensor<*xf32>) -> tensor<*xf32>
    return %2, %9, %7 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @depthwise(%arg0: tensor<2x5x5x3xf32> {tf._user_specified_name = "inputs_0"}, %arg1: tensor<3x3x3x2xf32> {tf._user_specified_name = "inputs_1"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0,inputs_1", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<[3, 3, 3, 2]> : tensor<4xi32>}> : () -> tensor<4xi32>
    %cst_0 = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_1 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_2 = "tf.Const"() <{value = dense<[2, 5, 5, 3]> : tensor<4xi32>}> {_class = ["loc:@depthwise"], device = ""} : () -> tensor<4xi32>
    %cst_3 = "tf.Const"() <{value = dense<[3, 3, 3, 2]> : tensor<4xi32>}> {_class = ["loc:@depthwise"], device = ""} : () -> tensor<4xi32>
    %cst_4 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst_1, %cst_4) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.DepthwiseConv2dNative"(%arg0, %arg1) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 2, 2, 1]}> : (tensor<2x5x5x3xf32>, tensor<3x3x3x2xf32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.L2Loss"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%1, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %5 = "tf.DepthwiseConv2dNativeBackpropFilter"(%arg0, %cst_3, %4) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 2, 2, 1]}> {_class = ["loc:@depthwise"], device = ""} : (tensor<2x5x5x3xf32>, tensor<4xi32>, tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.Identity"(%5) : (tensor<*xf32>) -> tensor<*xf32>
    %7 = "tf.DepthwiseConv2dNativeBackpropInput"(%cst_2, %arg1, %4) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 2, 2, 1]}> {_class = ["loc:@depthwise"], device = ""} : (tensor<4xi32>, tensor<3x3x3x2xf32>, tensor<*xf32>) -> tensor<*xf32>
    %8 = "tf.Identity"(%7) : (tensor<*xf32>) -> tensor<*xf32>
    return %2, %8, %6 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @max_pool(%arg0: tensor<1x5x6x2xf32> {tf._user_specified_name = "inputs_0"}) -> (tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_0 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst, %cst_0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.MaxPool"(%arg0) <{data_format = "NHWC", explicit_paddings = [], ksize = [1, 3, 3, 1], padding = "SAME", strides = [1, 2, 2, 1]}> : (tensor<1x5x6x2xf32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.L2Loss"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%1, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %5 = "tf.MaxPoolGrad"(%arg0, %1, %4) <{data_format = "NHWC", explicit_paddings = [], ksize = [1, 3, 3, 1], padding = "SAME", strides = [1, 2, 2, 1]}> {_class = ["loc:@MaxPool2d"], device = ""} : (tensor<1x5x6x2xf32>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.Identity"(%5) : (tensor<*xf32>) -> tensor<*xf32>
    return %2, %6 : tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @max_pool_nchw(%arg0: tensor<1x2x5x6xf32> {tf._user_specified_name = "inputs_0"}) -> (tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_0 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst, %cst_0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.MaxPool"(%arg0) <{data_format = "NCHW", explicit_paddings = [], ksize = [1, 1, 2, 2], padding = "VALID", strides = [1, 1, 2, 2]}> : (tensor<1x2x5x6xf32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.L2Loss"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%1, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %5 = "tf.MaxPoolGrad"(%arg0, %1, %4) <{data_format = "NCHW", explicit_paddings = [], ksize = [1, 1, 2, 2], padding = "VALID", strides = [1, 1, 2, 2]}> {_class = ["loc:@MaxPool2d"], device = ""} : (tensor<1x2x5x6xf32>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.Identity"(%5) : (tensor<*xf32>) -> tensor<*xf32>
    return %2, %6 : tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @average_pool(%arg0: tensor<2x5x6x2xf32> {tf._user_specified_name = "inputs_0"}) -> (tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<[2, 5, 6, 2]> : tensor<4xi32>}> {_class = ["loc:@AvgPool2D"], device = ""} : () -> tensor<4xi32>
    %cst_0 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_1 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst_0, %cst_1) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.AvgPool"(%arg0) <{data_format = "NHWC", ksize = [1, 3, 3, 1], padding = "SAME", strides = [1, 2, 2, 1]}> : (tensor<2x5x6x2xf32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.L2Loss"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%1, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %5 = "tf.AvgPoolGrad"(%cst, %4) <{data_format = "NHWC", ksize = [1, 3, 3, 1], padding = "SAME", strides = [1, 2, 2, 1]}> {_class = ["loc:@AvgPool2D"], device = ""} : (tensor<4xi32>, tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.Identity"(%5) : (tensor<*xf32>) -> tensor<*xf32>
    return %2, %6 : tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @average_pool_nchw(%arg0: tensor<1x2x5x7xf32> {tf._user_specified_name = "inputs_0"}) -> (tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "inputs_0", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<[1, 2, 5, 7]> : tensor<4xi32>}> {_class = ["loc:@AvgPool2D"], device = ""} : () -> tensor<4xi32>
    %cst_0 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<0xi32>
    %cst_1 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@L2Loss"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst_0, %cst_1) {_class = ["loc:@L2Loss"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.AvgPool"(%arg0) <{data_format = "NCHW", ksize = [1, 1, 2, 3], padding = "VALID", strides = [1, 1, 2, 2]}> : (tensor<1x2x5x7xf32>) -> tensor<*xf32>
    %2 = "tf.Identity"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %3 = "tf.L2Loss"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Mul"(%1, %0) {_class = ["loc:@L2Loss"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %5 = "tf.AvgPoolGrad"(%cst, %4) <{data_format = "NCHW", ksize = [1, 1, 2, 3], padding = "VALID", strides = [1, 1, 2, 2]}> {_class = ["loc:@AvgPool2D"], device = ""} : (tensor<4xi32>, tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.Identity"(%5) : (tensor<*xf32>) -> tensor<*xf32>
    return %2, %6 : tensor<*xf32>, tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @batch_norm(%arg0: tensor<2x3x2x2xf32> {tf._user_specified_name = "x"}, %arg1: tensor<3xf32> {tf._user_specified_name = "scale"}, %arg2: tensor<3xf32> {tf._user_specified_name = "offset"}, %arg3: tensor<3xf32> {tf._user_specified_name = "mean"}, %arg4: tensor<3xf32> {tf._user_specified_name = "variance"}) -> tensor<*xf32> attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x,scale,offset,mean,variance", outputs = "identity_RetVal"}} {
    %y, %batch_mean, %batch_variance, %reserve_space_1, %reserve_space_2, %reserve_space_3 = "tf.FusedBatchNormV3"(%arg0, %arg1, %arg2, %arg3, %arg4) <{data_format = "NCHW", epsilon = 9.99999974E-5 : f32, exponential_avg_factor = 1.000000e+00 : f32, is_training = false}> : (tensor<2x3x2x2xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>)
    %0 = "tf.Identity"(%y) : (tensor<*xf32>) -> tensor<*xf32>
    return %0 : tensor<*xf32>
  }
}
// -----
module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @batch_norm_training(%arg0: tensor<2x2x2x3xf32> {tf._user_specified_name = "x"}, %arg1: tensor<3xf32> {tf._user_specified_name = "scale"}, %arg2: tensor<3xf32> {tf._user_specified_name = "offset"}, %arg3: tensor<3xf32> {tf._user_specified_name = "mean"}, %arg4: tensor<3xf32> {tf._user_specified_name = "variance"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "", inputs = "x,scale,offset,mean,variance", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal,identity_5_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<[0, 1, 2, 3]> : tensor<4xi32>}> : () -> tensor<4xi32>
    %cst_0 = "tf.Const"() <{value = dense<> : tensor<0xi32>}> {_class = ["loc:@Sum"], device = ""} : () -> tensor<0xi32>
    %cst_1 = "tf.Const"() <{value = dense<[2, 2, 2, 3]> : tensor<4xi32>}> {_class = ["loc:@Sum"], device = ""} : () -> tensor<4xi32>
    %cst_2 = "tf.Const"() <{value = dense<1> : tensor<4xi32>}> {_class = ["loc:@Sum"], device = ""} : () -> tensor<4xi32>
    %cst_3 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {_class = ["loc:@Sum"], device = ""} : () -> tensor<f32>
    %0 = "tf.Fill"(%cst_0, %cst_3) {_class = ["loc:@Sum"], device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Reshape"(%0, %cst_2) {_class = ["loc:@Sum"], device = ""} : (tensor<*xf32>, tensor<4xi32>) -> tensor<*xf32>
    %2 = "tf.Tile"(%1, %cst_1) {_class = ["loc:@Sum"], _has_manual_control_dependencies = true, device = ""} : (tensor<*xf32>, tensor<4xi32>) -> tensor<*xf32>
    %y, %batch_mean, %batch_variance, %reserve_space_1, %reserve_space_2, %reserve_space_3 = "tf.FusedBatchNormV3"(%arg0, %arg1, %arg2, %arg3, %arg4) <{data_format = "NHWC", epsilon = 9.99999974E-5 : f32, exponential_avg_factor = 2.500000e-01 : f32, is_training = true}> : (tensor<2x2x2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>)
    %3 = "tf.Identity"(%y) : (tensor<*xf32>) -> tensor<*xf32>
    %4 = "tf.Identity"(%batch_mean) : (tensor<*xf32>) -> tensor<*xf32>
    %5 = "tf.Identity"(%batch_variance) : (tensor<*xf32>) -> tensor<*xf32>
    %6 = "tf.Sin"(%y) : (tensor<*xf32>) -> tensor<*xf32>
    %7 = "tf.Sum"(%6, %cst) <{keep_dims = false}> : (tensor<*xf32>, tensor<4xi32>) -> tensor<*xf32>
    %8 = "tf.Cos"(%y) {_class = ["loc:@Sin"], device = ""} : (tensor<*xf32>) -> tensor<*xf32>
    %9 = "tf.Mul"(%2, %8) {_class = ["loc:@Sin"], device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %x_backprop, %scale_backprop, %offset_backprop, %reserve_space_4, %reserve_space_5 = "tf.FusedBatchNormGradV3"(%9, %arg0, %arg1, %reserve_space_1, %reserve_space_2, %reserve_space_3) <{data_format = "NHWC", epsilon = 9.99999974E-5 : f32, is_training = true}> {_class = ["loc:@FusedBatchNormV3"], device = ""} : (tensor<*xf32>, tensor<2x2x2x3xf32>, tensor<3xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>)
    %10 = "tf.Identity"(%x_backprop) : (tensor<*xf32>) -> tensor<*xf32>
    %11 = "tf.Identity"(%scale_backprop) : (tensor<*xf32>) -> tensor<*xf32>
    %12 = "tf.Identity"(%offset_backprop) : (tensor<*xf32>) -> tensor<*xf32>
    %13 = "tf.ZerosLike"(%batch_mean) {_class = ["loc:@FusedBatchNormV3"], device = ""} : (tensor<*xf32>) -> tensor<*xf32>
    %14 = "tf.ZerosLike"(%batch_variance) {_class = ["loc:@FusedBatchNormV3"], device = ""} : (tensor<*xf32>) -> tensor<*xf32>
    %15 = "tf.ZerosLike"(%reserve_space_1) {_class = ["loc:@FusedBatchNormV3"], device = ""} : (tensor<*xf32>) -> tensor<*xf32>
    %16 = "tf.ZerosLike"(%reserve_space_2) {_class = ["loc:@FusedBatchNormV3"], device = ""} : (tensor<*xf32>) -> tensor<*xf32>
    %17 = "tf.ZerosLike"(%reserve_space_3) {_class = ["loc:@FusedBatchNormV3"], device = ""} : (tensor<*xf32>) -> tensor<*xf32>
    return %3, %4, %5, %10, %11, %12 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
