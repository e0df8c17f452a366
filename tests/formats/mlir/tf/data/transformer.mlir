module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @main(%arg0: tensor<?x?xi32> {tf._user_specified_name = "x"}, %arg1: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg2: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg3: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg4: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg5: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg6: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg7: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg8: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg9: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg10: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg11: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg12: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg13: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg14: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg15: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg16: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg17: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg18: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg19: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg20: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg21: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg22: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg23: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg24: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg25: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg26: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg27: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg28: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg29: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg30: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg31: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg32: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg33: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg34: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg35: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}) -> tensor<?x?xf32> attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "functional_1/embedding/GatherV2/ReadVariableOp,functional_1/multi_head_attention/query/Cast/ReadVariableOp,functional_1/multi_head_attention/query/Add/ReadVariableOp,functional_1/multi_head_attention/key/Cast/ReadVariableOp,functional_1/multi_head_attention/key/Add/ReadVariableOp,functional_1/multi_head_attention/value/Cast/ReadVariableOp,functional_1/multi_head_attention/value/Add/ReadVariableOp,functional_1/multi_head_attention/attention_output/Cast/ReadVariableOp,functional_1/multi_head_attention/attention_output/BiasAdd/ReadVariableOp,functional_1/layer_normalization/mul/ReadVariableOp,functional_1/layer_normalization/add_1/ReadVariableOp,functional_1/dense_2/Cast/ReadVariableOp,functional_1/dense_2/BiasAdd/ReadVariableOp,functional_1/dense_1/Cast/ReadVariableOp,functional_1/dense_1/BiasAdd/ReadVariableOp,functional_1/layer_normalization_1/mul/ReadVariableOp,functional_1/layer_normalization_1/add_1/ReadVariableOp,functional_1/multi_head_attention_1/query/Cast/ReadVariableOp,functional_1/multi_head_attention_1/query/Add/ReadVariableOp,functional_1/multi_head_attention_1/key/Cast/ReadVariableOp,functional_1/multi_head_attention_1/key/Add/ReadVariableOp,functional_1/multi_head_attention_1/value/Cast/ReadVariableOp,functional_1/multi_head_attention_1/value/Add/ReadVariableOp,functional_1/multi_head_attention_1/attention_output/Cast/ReadVariableOp,functional_1/multi_head_attention_1/attention_output/BiasAdd/ReadVariableOp,functional_1/layer_normalization_2/mul/ReadVariableOp,functional_1/layer_normalization_2/add_1/ReadVariableOp,functional_1/dense_4/Cast/ReadVariableOp,functional_1/dense_4/BiasAdd/ReadVariableOp,functional_1/dense_3/Cast/ReadVariableOp,functional_1/dense_3/BiasAdd/ReadVariableOp,functional_1/layer_normalization_3/mul/ReadVariableOp,functional_1/layer_normalization_3/add_1/ReadVariableOp,functional_1/dense_5/Cast/ReadVariableOp,functional_1/dense_5/BiasAdd/ReadVariableOp", inputs = "x,functional_1_embedding_shape_readvariableop_resource,functional_1_multi_head_attention_query_cast_readvariableop_resource,functional_1_multi_head_attention_query_add_readvariableop_resource,functional_1_multi_head_attention_key_cast_readvariableop_resource,functional_1_multi_head_attention_key_add_readvariableop_resource,functional_1_multi_head_attention_value_cast_readvariableop_resource,functional_1_multi_head_attention_value_add_readvariableop_resource,functional_1_multi_head_attention_attention_output_cast_readvariableop_resource,functional_1_multi_head_attention_attention_output_biasadd_readvariableop_resource,functional_1_layer_normalization_mul_readvariableop_resource,functional_1_layer_normalization_add_1_readvariableop_resource,functional_1_dense_2_cast_readvariableop_resource,functional_1_dense_2_biasadd_readvariableop_resource,functional_1_dense_1_cast_readvariableop_resource,functional_1_dense_1_biasadd_readvariableop_resource,functional_1_layer_normalization_1_mul_readvariableop_resource,functional_1_layer_normalization_1_add_1_readvariableop_resource,functional_1_multi_head_attention_1_query_cast_readvariableop_resource,functional_1_multi_head_attention_1_query_add_readvariableop_resource,functional_1_multi_head_attention_1_key_cast_readvariableop_resource,functional_1_multi_head_attention_1_key_add_readvariableop_resource,functional_1_multi_head_attention_1_value_cast_readvariableop_resource,functional_1_multi_head_attention_1_value_add_readvariableop_resource,functional_1_multi_head_attention_1_attention_output_cast_readvariableop_resource,functional_1_multi_head_attention_1_attention_output_biasadd_readvariableop_resource,functional_1_layer_normalization_2_mul_readvariableop_resource,functional_1_layer_normalization_2_add_1_readvariableop_resource,functional_1_dense_4_cast_readvariableop_resource,functional_1_dense_4_biasadd_readvariableop_resource,functional_1_dense_3_cast_readvariableop_resource,functional_1_dense_3_biasadd_readvariableop_resource,functional_1_layer_normalization_3_mul_readvariableop_resource,functional_1_layer_normalization_3_add_1_readvariableop_resource,functional_1_dense_5_cast_readvariableop_resource,functional_1_dense_5_biasadd_readvariableop_resource", outputs = "identity_RetVal"}} {
    %cst = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_0 = "tf.Const"() <{value = dense<0> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_1 = "tf.Const"() <{value = dense<[0, -1]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_2 = "tf.Const"() <{value = dense<1> : tensor<4xi32>}> : () -> tensor<4xi32>
    %cst_3 = "tf.Const"() <{value = dense<0> : tensor<4xi32>}> : () -> tensor<4xi32>
    %cst_4 = "tf.Const"() <{value = dense<4> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_5 = "tf.Const"() <{value = dense<3> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_6 = "tf.Const"() <{value = dense<true> : tensor<i1>}> : () -> tensor<i1>
    %cst_7 = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
    %cst_8 = "tf.Const"() <{value = dense<-2.37267096E+38> : tensor<f32>}> : () -> tensor<f32>
    %cst_9 = "tf.Const"() <{value = dense<1.000000e-03> : tensor<f32>}> : () -> tensor<f32>
    %cst_10 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_11 = "tf.Const"() <{value = dense<12> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_12 = "tf.Const"() <{value = dense<5.000000e-01> : tensor<f32>}> : () -> tensor<f32>
    %cst_13 = "tf.Const"() <{value = dense<0.707106769> : tensor<f32>}> : () -> tensor<f32>
    %cst_14 = "tf.Const"() <{value = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_15 = "tf.Const"() <{value = dense<8> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_16 = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_17 = "tf.Const"() <{value = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_18 = "tf.Const"() <{value = dense<[0, 1]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %cst_19 = "tf.Const"() <{value = dense<20> : tensor<i32>}> : () -> tensor<i32>
    %0 = "tf.ReadVariableOp"(%arg15) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %1 = "tf.ReadVariableOp"(%arg14) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %2 = "tf.ReadVariableOp"(%arg13) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %3 = "tf.ReadVariableOp"(%arg12) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %4 = "tf.ReadVariableOp"(%arg31) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %5 = "tf.ReadVariableOp"(%arg30) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %6 = "tf.ReadVariableOp"(%arg29) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %7 = "tf.ReadVariableOp"(%arg28) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %8 = "tf.ReadVariableOp"(%arg35) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %9 = "tf.ReadVariableOp"(%arg34) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %10 = "tf.ReadVariableOp"(%arg1) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %11 = "tf.ReadVariableOp"(%arg17) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %12 = "tf.ReadVariableOp"(%arg16) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %13 = "tf.ReadVariableOp"(%arg27) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %14 = "tf.ReadVariableOp"(%arg26) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %15 = "tf.ReadVariableOp"(%arg33) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %16 = "tf.ReadVariableOp"(%arg32) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %17 = "tf.ReadVariableOp"(%arg11) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %18 = "tf.ReadVariableOp"(%arg10) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %19 = "tf.ReadVariableOp"(%arg25) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %20 = "tf.ReadVariableOp"(%arg24) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %21 = "tf.ReadVariableOp"(%arg21) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %22 = "tf.ReadVariableOp"(%arg20) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %23 = "tf.ReadVariableOp"(%arg19) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %24 = "tf.ReadVariableOp"(%arg18) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %25 = "tf.ReadVariableOp"(%arg23) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %26 = "tf.ReadVariableOp"(%arg22) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %27 = "tf.ReadVariableOp"(%arg9) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %28 = "tf.ReadVariableOp"(%arg8) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %29 = "tf.ReadVariableOp"(%arg5) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %30 = "tf.ReadVariableOp"(%arg4) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %31 = "tf.ReadVariableOp"(%arg3) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %32 = "tf.ReadVariableOp"(%arg2) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %33 = "tf.ReadVariableOp"(%arg7) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %34 = "tf.ReadVariableOp"(%arg6) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
    %35 = "tf.Less"(%arg0, %cst_16) : (tensor<?x?xi32>, tensor<i32>) -> tensor<?x?xi1>
    %36 = "tf.AddV2"(%arg0, %cst_19) : (tensor<?x?xi32>, tensor<i32>) -> tensor<?x?xi32>
    %37 = "tf.SelectV2"(%35, %36, %arg0) : (tensor<?x?xi1>, tensor<?x?xi32>, tensor<?x?xi32>) -> tensor<?x?xi32>
    %38 = "tf.GatherV2"(%10, %37, %cst_16) <{batch_dims = 0 : i64}> : (tensor<*xf32>, tensor<?x?xi32>, tensor<i32>) -> tensor<*xf32>
    %39 = "tf.Einsum"(%38, %30) <{equation = "abc,cde->abde"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<?x?x?x?xf32>
    %40 = "tf.AddV2"(%39, %29) : (tensor<?x?x?x?xf32>, tensor<*xf32>) -> tensor<*xf32>
    %41 = "tf.Einsum"(%38, %32) <{equation = "abc,cde->abde"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<?x?x?x?xf32>
    %42 = "tf.AddV2"(%41, %31) : (tensor<?x?x?x?xf32>, tensor<*xf32>) -> tensor<*xf32>
    %43 = "tf.Einsum"(%42, %40) <{equation = "BTNH,BSNH->BNTS"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<?x?x?x?xf32>
    %44 = "tf.Mul"(%43, %cst_12) : (tensor<?x?x?x?xf32>, tensor<f32>) -> tensor<?x?x?x?xf32>
    %45 = "tf.Softmax"(%44) : (tensor<?x?x?x?xf32>) -> tensor<?x?x?x?xf32>
    %46 = "tf.Einsum"(%38, %34) <{equation = "abc,cde->abde"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<?x?x?x?xf32>
    %47 = "tf.AddV2"(%46, %33) : (tensor<?x?x?x?xf32>, tensor<*xf32>) -> tensor<*xf32>
    %48 = "tf.Einsum"(%45, %47) <{equation = "BNTS,BSNH->BTNH"}> : (tensor<?x?x?x?xf32>, tensor<*xf32>) -> tensor<?x?x?x?xf32>
    %49 = "tf.Einsum"(%48, %28) <{equation = "abcd,cde->abe"}> : (tensor<?x?x?x?xf32>, tensor<*xf32>) -> tensor<?x?x?xf32>
    %50 = "tf.BiasAdd"(%49, %27) <{data_format = "NHWC"}> : (tensor<?x?x?xf32>, tensor<*xf32>) -> tensor<?x?x?xf32>
    %51 = "tf.AddV2"(%38, %50) : (tensor<*xf32>, tensor<?x?x?xf32>) -> tensor<*xf32>
    %52 = "tf.Mean"(%51, %cst_17) <{keep_dims = true}> : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %53 = "tf.StopGradient"(%52) : (tensor<*xf32>) -> tensor<*xf32>
    %54 = "tf.Sub"(%51, %53) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %55 = "tf.Mean"(%54, %cst_17) <{keep_dims = true}> : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %56 = "tf.Square"(%55) : (tensor<*xf32>) -> tensor<*xf32>
    %57 = "tf.SquaredDifference"(%51, %53) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %58 = "tf.Mean"(%57, %cst_17) <{keep_dims = true}> : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %59 = "tf.Sub"(%58, %56) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %60 = "tf.Relu"(%59) : (tensor<*xf32>) -> tensor<*xf32>
    %61 = "tf.AddV2"(%60, %cst_9) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
    %62 = "tf.Rsqrt"(%61) : (tensor<*xf32>) -> tensor<*xf32>
    %63 = "tf.Mul"(%62, %18) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %64 = "tf.Sub"(%51, %52) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %65 = "tf.Mul"(%64, %63) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %66 = "tf.AddV2"(%65, %17) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %67 = "tf.Shape"(%66) : (tensor<*xf32>) -> tensor<?xi32>
    %68 = "tf.GatherV2"(%67, %cst_18, %cst_16) <{batch_dims = 0 : i64}> : (tensor<?xi32>, tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
    %69 = "tf.Prod"(%68, %cst_14) <{keep_dims = false}> : (tensor<2xi32>, tensor<1xi32>) -> tensor<i32>
    %70 = "tf.ConcatV2"(%68, %cst_11, %cst_16) : (tensor<2xi32>, tensor<1xi32>, tensor<i32>) -> tensor<3xi32>
    %71 = "tf.GatherV2"(%67, %cst_17, %cst_16) <{batch_dims = 0 : i64}> : (tensor<?xi32>, tensor<1xi32>, tensor<i32>) -> tensor<1xi32>
    %72 = "tf.Prod"(%71, %cst_14) <{keep_dims = false}> : (tensor<1xi32>, tensor<1xi32>) -> tensor<i32>
    %73 = "tf.Pack"(%69, %72) <{axis = 0 : i64}> : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
    %74 = "tf.Reshape"(%66, %73) : (tensor<*xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    %75 = "tf.MatMul"(%74, %3) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> : (tensor<?x?xf32>, tensor<*xf32>) -> tensor<?x?xf32>
    %76 = "tf.Reshape"(%75, %70) : (tensor<?x?xf32>, tensor<3xi32>) -> tensor<?x?x12xf32>
    %77 = "tf.BiasAdd"(%76, %2) <{data_format = "NHWC"}> : (tensor<?x?x12xf32>, tensor<*xf32>) -> tensor<?x?x12xf32>
    %78 = "tf.Neg"(%77) : (tensor<?x?x12xf32>) -> tensor<?x?x12xf32>
    %79 = "tf.Mul"(%78, %cst_13) : (tensor<?x?x12xf32>, tensor<f32>) -> tensor<?x?x12xf32>
    %80 = "tf.Erfc"(%79) : (tensor<?x?x12xf32>) -> tensor<?x?x12xf32>
    %81 = "tf.Mul"(%77, %cst_12) : (tensor<?x?x12xf32>, tensor<f32>) -> tensor<?x?x12xf32>
    %82 = "tf.Mul"(%81, %80) : (tensor<?x?x12xf32>, tensor<?x?x12xf32>) -> tensor<?x?x12xf32>
    %83 = "tf.Shape"(%82) : (tensor<?x?x12xf32>) -> tensor<3xi32>
    %84 = "tf.GatherV2"(%83, %cst_18, %cst_16) <{batch_dims = 0 : i64}> : (tensor<3xi32>, tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
    %85 = "tf.Prod"(%84, %cst_14) <{keep_dims = false}> : (tensor<2xi32>, tensor<1xi32>) -> tensor<i32>
    %86 = "tf.ConcatV2"(%84, %cst_15, %cst_16) : (tensor<2xi32>, tensor<1xi32>, tensor<i32>) -> tensor<3xi32>
    %87 = "tf.GatherV2"(%83, %cst_17, %cst_16) <{batch_dims = 0 : i64}> : (tensor<3xi32>, tensor<1xi32>, tensor<i32>) -> tensor<1xi32>
    %88 = "tf.Prod"(%87, %cst_14) <{keep_dims = false}> : (tensor<1xi32>, tensor<1xi32>) -> tensor<i32>
    %89 = "tf.Pack"(%85, %88) <{axis = 0 : i64}> : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
    %90 = "tf.Reshape"(%82, %89) : (tensor<?x?x12xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    %91 = "tf.MatMul"(%90, %1) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> : (tensor<?x?xf32>, tensor<*xf32>) -> tensor<?x?xf32>
    %92 = "tf.Reshape"(%91, %86) : (tensor<?x?xf32>, tensor<3xi32>) -> tensor<?x?x8xf32>
    %93 = "tf.BiasAdd"(%92, %0) <{data_format = "NHWC"}> : (tensor<?x?x8xf32>, tensor<*xf32>) -> tensor<?x?x8xf32>
    %94 = "tf.AddV2"(%66, %93) : (tensor<*xf32>, tensor<?x?x8xf32>) -> tensor<*xf32>
    %95 = "tf.Mean"(%94, %cst_17) <{keep_dims = true}> : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %96 = "tf.StopGradient"(%95) : (tensor<*xf32>) -> tensor<*xf32>
    %97 = "tf.Sub"(%94, %96) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %98 = "tf.Mean"(%97, %cst_17) <{keep_dims = true}> : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %99 = "tf.Square"(%98) : (tensor<*xf32>) -> tensor<*xf32>
    %100 = "tf.SquaredDifference"(%94, %96) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %101 = "tf.Mean"(%100, %cst_17) <{keep_dims = true}> : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %102 = "tf.Sub"(%101, %99) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %103 = "tf.Relu"(%102) : (tensor<*xf32>) -> tensor<*xf32>
    %104 = "tf.AddV2"(%103, %cst_9) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
    %105 = "tf.Rsqrt"(%104) : (tensor<*xf32>) -> tensor<*xf32>
    %106 = "tf.Mul"(%105, %12) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %107 = "tf.Sub"(%94, %95) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %108 = "tf.Mul"(%107, %106) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %109 = "tf.AddV2"(%108, %11) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %110 = "tf.Einsum"(%109, %22) <{equation = "abc,cde->abde"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<?x?x?x?xf32>
    %111 = "tf.AddV2"(%110, %21) : (tensor<?x?x?x?xf32>, tensor<*xf32>) -> tensor<*xf32>
    %112 = "tf.Einsum"(%109, %24) <{equation = "abc,cde->abde"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<?x?x?x?xf32>
    %113 = "tf.AddV2"(%112, %23) : (tensor<?x?x?x?xf32>, tensor<*xf32>) -> tensor<*xf32>
    %114 = "tf.Einsum"(%113, %111) <{equation = "BTNH,BSNH->BNTS"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<?x?x?x?xf32>
    %115 = "tf.Mul"(%114, %cst_12) : (tensor<?x?x?x?xf32>, tensor<f32>) -> tensor<?x?x?x?xf32>
    %116 = "tf.Shape"(%115) : (tensor<?x?x?x?xf32>) -> tensor<4xi32>
    %117 = "tf.StridedSlice"(%116, %cst_17, %cst_5, %cst_10) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<4xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<i32>
    %118 = "tf.StridedSlice"(%116, %cst_5, %cst_4, %cst_10) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<4xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<i32>
    %119 = "tf.Pack"(%117, %118) <{axis = 0 : i64}> : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
    %120 = "tf.Fill"(%119, %cst_6) : (tensor<2xi32>, tensor<i1>) -> tensor<?x?xi1>
    %121 = "tf.MatrixBandPart"(%120, %cst_7, %cst_16) : (tensor<?x?xi1>, tensor<i32>, tensor<i32>) -> tensor<?x?xi1>
    %122 = "tf.StridedSlice"(%121, %cst_3, %cst_3, %cst_2) <{begin_mask = 12 : i64, ellipsis_mask = 0 : i64, end_mask = 12 : i64, new_axis_mask = 3 : i64, shrink_axis_mask = 0 : i64}> : (tensor<?x?xi1>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) -> tensor<1x1x?x?xi1>
    %123 = "tf.Fill"(%116, %cst_6) : (tensor<4xi32>, tensor<i1>) -> tensor<?x?x?x?xi1>
    %124 = "tf.LogicalAnd"(%123, %122) : (tensor<?x?x?x?xi1>, tensor<1x1x?x?xi1>) -> tensor<?x?x?x?xi1>
    %125 = "tf.SelectV2"(%124, %115, %cst_8) : (tensor<?x?x?x?xi1>, tensor<?x?x?x?xf32>, tensor<f32>) -> tensor<?x?x?x?xf32>
    %126 = "tf.Softmax"(%125) : (tensor<?x?x?x?xf32>) -> tensor<?x?x?x?xf32>
    %127 = "tf.Einsum"(%109, %26) <{equation = "abc,cde->abde"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<?x?x?x?xf32>
    %128 = "tf.AddV2"(%127, %25) : (tensor<?x?x?x?xf32>, tensor<*xf32>) -> tensor<*xf32>
    %129 = "tf.Einsum"(%126, %128) <{equation = "BNTS,BSNH->BTNH"}> : (tensor<?x?x?x?xf32>, tensor<*xf32>) -> tensor<?x?x?x?xf32>
    %130 = "tf.Einsum"(%129, %20) <{equation = "abcd,cde->abe"}> : (tensor<?x?x?x?xf32>, tensor<*xf32>) -> tensor<?x?x?xf32>
    %131 = "tf.BiasAdd"(%130, %19) <{data_format = "NHWC"}> : (tensor<?x?x?xf32>, tensor<*xf32>) -> tensor<?x?x?xf32>
    %132 = "tf.AddV2"(%109, %131) : (tensor<*xf32>, tensor<?x?x?xf32>) -> tensor<*xf32>
    %133 = "tf.Mean"(%132, %cst_17) <{keep_dims = true}> : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %134 = "tf.StopGradient"(%133) : (tensor<*xf32>) -> tensor<*xf32>
    %135 = "tf.Sub"(%132, %134) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %136 = "tf.Mean"(%135, %cst_17) <{keep_dims = true}> : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %137 = "tf.Square"(%136) : (tensor<*xf32>) -> tensor<*xf32>
    %138 = "tf.SquaredDifference"(%132, %134) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %139 = "tf.Mean"(%138, %cst_17) <{keep_dims = true}> : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %140 = "tf.Sub"(%139, %137) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %141 = "tf.Relu"(%140) : (tensor<*xf32>) -> tensor<*xf32>
    %142 = "tf.AddV2"(%141, %cst_9) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
    %143 = "tf.Rsqrt"(%142) : (tensor<*xf32>) -> tensor<*xf32>
    %144 = "tf.Mul"(%143, %14) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %145 = "tf.Sub"(%132, %133) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %146 = "tf.Mul"(%145, %144) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %147 = "tf.AddV2"(%146, %13) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %148 = "tf.Shape"(%147) : (tensor<*xf32>) -> tensor<?xi32>
    %149 = "tf.GatherV2"(%148, %cst_18, %cst_16) <{batch_dims = 0 : i64}> : (tensor<?xi32>, tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
    %150 = "tf.Prod"(%149, %cst_14) <{keep_dims = false}> : (tensor<2xi32>, tensor<1xi32>) -> tensor<i32>
    %151 = "tf.ConcatV2"(%149, %cst_11, %cst_16) : (tensor<2xi32>, tensor<1xi32>, tensor<i32>) -> tensor<3xi32>
    %152 = "tf.GatherV2"(%148, %cst_17, %cst_16) <{batch_dims = 0 : i64}> : (tensor<?xi32>, tensor<1xi32>, tensor<i32>) -> tensor<1xi32>
    %153 = "tf.Prod"(%152, %cst_14) <{keep_dims = false}> : (tensor<1xi32>, tensor<1xi32>) -> tensor<i32>
    %154 = "tf.Pack"(%150, %153) <{axis = 0 : i64}> : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
    %155 = "tf.Reshape"(%147, %154) : (tensor<*xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    %156 = "tf.MatMul"(%155, %7) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> : (tensor<?x?xf32>, tensor<*xf32>) -> tensor<?x?xf32>
    %157 = "tf.Reshape"(%156, %151) : (tensor<?x?xf32>, tensor<3xi32>) -> tensor<?x?x12xf32>
    %158 = "tf.BiasAdd"(%157, %6) <{data_format = "NHWC"}> : (tensor<?x?x12xf32>, tensor<*xf32>) -> tensor<?x?x12xf32>
    %159 = "tf.Neg"(%158) : (tensor<?x?x12xf32>) -> tensor<?x?x12xf32>
    %160 = "tf.Mul"(%159, %cst_13) : (tensor<?x?x12xf32>, tensor<f32>) -> tensor<?x?x12xf32>
    %161 = "tf.Erfc"(%160) : (tensor<?x?x12xf32>) -> tensor<?x?x12xf32>
    %162 = "tf.Mul"(%158, %cst_12) : (tensor<?x?x12xf32>, tensor<f32>) -> tensor<?x?x12xf32>
    %163 = "tf.Mul"(%162, %161) : (tensor<?x?x12xf32>, tensor<?x?x12xf32>) -> tensor<?x?x12xf32>
    %164 = "tf.Shape"(%163) : (tensor<?x?x12xf32>) -> tensor<3xi32>
    %165 = "tf.GatherV2"(%164, %cst_18, %cst_16) <{batch_dims = 0 : i64}> : (tensor<3xi32>, tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
    %166 = "tf.Prod"(%165, %cst_14) <{keep_dims = false}> : (tensor<2xi32>, tensor<1xi32>) -> tensor<i32>
    %167 = "tf.ConcatV2"(%165, %cst_15, %cst_16) : (tensor<2xi32>, tensor<1xi32>, tensor<i32>) -> tensor<3xi32>
    %168 = "tf.GatherV2"(%164, %cst_17, %cst_16) <{batch_dims = 0 : i64}> : (tensor<3xi32>, tensor<1xi32>, tensor<i32>) -> tensor<1xi32>
    %169 = "tf.Prod"(%168, %cst_14) <{keep_dims = false}> : (tensor<1xi32>, tensor<1xi32>) -> tensor<i32>
    %170 = "tf.Pack"(%166, %169) <{axis = 0 : i64}> : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
    %171 = "tf.Reshape"(%163, %170) : (tensor<?x?x12xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    %172 = "tf.MatMul"(%171, %5) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> : (tensor<?x?xf32>, tensor<*xf32>) -> tensor<?x?xf32>
    %173 = "tf.Reshape"(%172, %167) : (tensor<?x?xf32>, tensor<3xi32>) -> tensor<?x?x8xf32>
    %174 = "tf.BiasAdd"(%173, %4) <{data_format = "NHWC"}> : (tensor<?x?x8xf32>, tensor<*xf32>) -> tensor<?x?x8xf32>
    %175 = "tf.AddV2"(%147, %174) : (tensor<*xf32>, tensor<?x?x8xf32>) -> tensor<*xf32>
    %176 = "tf.Mean"(%175, %cst_17) <{keep_dims = true}> : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %177 = "tf.StopGradient"(%176) : (tensor<*xf32>) -> tensor<*xf32>
    %178 = "tf.Sub"(%175, %177) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %179 = "tf.Mean"(%178, %cst_17) <{keep_dims = true}> : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %180 = "tf.Square"(%179) : (tensor<*xf32>) -> tensor<*xf32>
    %181 = "tf.SquaredDifference"(%175, %177) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %182 = "tf.Mean"(%181, %cst_17) <{keep_dims = true}> : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
    %183 = "tf.Sub"(%182, %180) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %184 = "tf.Relu"(%183) : (tensor<*xf32>) -> tensor<*xf32>
    %185 = "tf.AddV2"(%184, %cst_9) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
    %186 = "tf.Rsqrt"(%185) : (tensor<*xf32>) -> tensor<*xf32>
    %187 = "tf.Mul"(%186, %16) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %188 = "tf.Sub"(%175, %176) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %189 = "tf.Mul"(%188, %187) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %190 = "tf.AddV2"(%189, %15) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %191 = "tf.StridedSlice"(%190, %cst_1, %cst_0, %cst) <{begin_mask = 1 : i64, ellipsis_mask = 0 : i64, end_mask = 1 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 2 : i64}> : (tensor<*xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
    %192 = "tf.MatMul"(%191, %9) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<?x?xf32>
    %193 = "tf.BiasAdd"(%192, %8) <{data_format = "NHWC"}> : (tensor<?x?xf32>, tensor<*xf32>) -> tensor<?x?xf32>
    %194 = "tf.Tanh"(%193) : (tensor<?x?xf32>) -> tensor<?x?xf32>
    %195 = "tf.Identity"(%194) : (tensor<?x?xf32>) -> tensor<?x?xf32>
    return %195 : tensor<?x?xf32>
  }
}
