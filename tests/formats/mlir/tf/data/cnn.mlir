module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @main(%arg0: tensor<?x12x12x3xf32> {tf._user_specified_name = "x"}, %arg1: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg2: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg3: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg4: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg5: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg6: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg7: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg8: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg9: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg10: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg11: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg12: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg13: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}) -> tensor<*xf32> attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "functional/conv2d/convolution/ReadVariableOp,functional/conv2d/Reshape/ReadVariableOp,functional/batch_normalization/Cast/ReadVariableOp,functional/batch_normalization/Cast_1/ReadVariableOp,functional/batch_normalization/Cast_2/ReadVariableOp,functional/batch_normalization/Cast_3/ReadVariableOp,functional/separable_conv2d/separable_conv2d/ReadVariableOp,functional/separable_conv2d/separable_conv2d/ReadVariableOp_1,functional/separable_conv2d/Reshape/ReadVariableOp,functional/conv2d_transpose/conv_transpose/ReadVariableOp,functional/conv2d_transpose/Reshape/ReadVariableOp,functional/dense/Cast/ReadVariableOp,functional/dense/BiasAdd/ReadVariableOp", inputs = "x,functional_conv2d_convolution_readvariableop_resource,functional_conv2d_reshape_readvariableop_resource,functional_batch_normalization_cast_readvariableop_resource,functional_batch_normalization_cast_1_readvariableop_resource,functional_batch_normalization_cast_2_readvariableop_resource,functional_batch_normalization_cast_3_readvariableop_resource,functional_separable_conv2d_separable_conv2d_readvariableop_resource,functional_separable_conv2d_separable_conv2d_readvariableop_1_resource,functional_separable_conv2d_reshape_readvariableop_resource,functional_conv2d_transpose_conv_transpose_readvariableop_resource,functional_conv2d_transpose_reshape_readvariableop_resource,functional_dense_cast_readvariableop_resource,functional_dense_biasadd_readvariableop_resource", outputs = "identity_RetVal"}} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<1.000000e-03> : tensor<f32>}> : () -> tensor<f32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Const"() <{value = dense<[1, 1, 1, 4]> : tensor<4xi32>}> : () -> tensor<4xi32>
      %outputs_2, %control_3 = tf_executor.island wraps "tf.Const"() <{value = dense<[1, 1, 1, 2]> : tensor<4xi32>}> : () -> tensor<4xi32>
      %outputs_4, %control_5 = tf_executor.island wraps "tf.Const"() <{value = dense<16> : tensor<i32>}> : () -> tensor<i32>
      %outputs_6, %control_7 = tf_executor.island wraps "tf.Const"() <{value = dense<16> : tensor<i32>}> : () -> tensor<i32>
      %outputs_8, %control_9 = tf_executor.island wraps "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
      %outputs_10, %control_11 = tf_executor.island wraps "tf.Const"() <{value = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
      %outputs_12, %control_13 = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
      %outputs_14, %control_15 = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
      %outputs_16, %control_17 = tf_executor.island wraps "tf.Const"() <{value = dense<32> : tensor<i32>}> : () -> tensor<i32>
      %outputs_18, %control_19 = tf_executor.island wraps "tf.Const"() <{value = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
      %outputs_20, %control_21 = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
      %outputs_22, %control_23 = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
      %outputs_24, %control_25 = tf_executor.island wraps "tf.Const"() <{value = dense<5.000000e-01> : tensor<f32>}> : () -> tensor<f32>
      %outputs_26, %control_27 = tf_executor.island wraps "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
      %outputs_28, %control_29 = tf_executor.island wraps "tf.Const"() <{value = dense<> : tensor<0xi32>}> : () -> tensor<0xi32>
      %outputs_30, %control_31 = tf_executor.island wraps "tf.Const"() <{value = dense<[1, 1, 1, 4]> : tensor<4xi32>}> : () -> tensor<4xi32>
      %outputs_32, %control_33 = tf_executor.island wraps "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
      %outputs_34, %control_35 = tf_executor.island wraps "tf.Const"() <{value = dense<2> : tensor<2xi32>}> : () -> tensor<2xi32>
      %outputs_36, %control_37 = tf_executor.island wraps "tf.Const"() <{value = dense<0> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
      %outputs_38, %control_39 = tf_executor.island wraps "tf.Const"() <{value = dense<[3, 3, 4, 1]> : tensor<4xi32>}> : () -> tensor<4xi32>
      %outputs_40, %control_41 = tf_executor.island wraps "tf.Const"() <{value = dense<2> : tensor<2xi32>}> : () -> tensor<2xi32>
      %outputs_42, %control_43 = tf_executor.island wraps "tf.Const"() <{value = dense<2> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
      %outputs_44, %control_45 = tf_executor.island wraps "tf.Const"() <{value = dense<2> : tensor<2xi32>}> : () -> tensor<2xi32>
      %outputs_46, %control_47 = tf_executor.island wraps "tf.Const"() <{value = dense<0> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
      %outputs_48, %control_49 = tf_executor.island wraps "tf.Const"() <{value = dense<6> : tensor<2xi32>}> : () -> tensor<2xi32>
      %outputs_50, %control_51 = tf_executor.island wraps "tf.Const"() <{value = dense<2> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
      %outputs_52, %control_53 = tf_executor.island wraps "tf.Const"() <{value = dense<2> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
      %outputs_54, %control_55 = tf_executor.island wraps "tf.Const"() <{value = dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : tensor<4x2xi32>}> : () -> tensor<4x2xi32>
      %outputs_56, %control_57 = tf_executor.island wraps "tf.ReadVariableOp"(%arg4) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_58, %control_59 = tf_executor.island wraps "tf.AddV2"(%outputs_56, %outputs) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_60, %control_61 = tf_executor.island wraps "tf.Rsqrt"(%outputs_58) : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_62, %control_63 = tf_executor.island wraps "tf.ReadVariableOp"(%arg5) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_64, %control_65 = tf_executor.island wraps "tf.Mul"(%outputs_60, %outputs_62) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_66, %control_67 = tf_executor.island wraps "tf.ReadVariableOp"(%arg6) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_68, %control_69 = tf_executor.island wraps "tf.ReadVariableOp"(%arg3) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_70, %control_71 = tf_executor.island wraps "tf.Mul"(%outputs_68, %outputs_64) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_72, %control_73 = tf_executor.island wraps "tf.Sub"(%outputs_66, %outputs_70) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_74, %control_75 = tf_executor.island wraps "tf.ReadVariableOp"(%arg1) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_76, %control_77 = tf_executor.island wraps "tf.ReadVariableOp"(%arg2) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_78, %control_79 = tf_executor.island wraps "tf.Reshape"(%outputs_76, %outputs_0) : (tensor<*xf32>, tensor<4xi32>) -> tensor<*xf32>
      %outputs_80, %control_81 = tf_executor.island wraps "tf.Squeeze"(%outputs_78) <{squeeze_dims = [0, 1, 2]}> : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_82, %control_83 = tf_executor.island wraps "tf.ReadVariableOp"(%arg10) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_84, %control_85 = tf_executor.island wraps "tf.ReadVariableOp"(%arg11) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_86, %control_87 = tf_executor.island wraps "tf.Reshape"(%outputs_84, %outputs_2) : (tensor<*xf32>, tensor<4xi32>) -> tensor<*xf32>
      %outputs_88, %control_89 = tf_executor.island wraps "tf.Squeeze"(%outputs_86) <{squeeze_dims = [0, 1, 2]}> : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_90, %control_91 = tf_executor.island wraps "tf.ReadVariableOp"(%arg13) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_92, %control_93 = tf_executor.island wraps "tf.ReadVariableOp"(%arg12) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_94, %control_95 = tf_executor.island wraps "tf.ReadVariableOp"(%arg9) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_96, %control_97 = tf_executor.island wraps "tf.Reshape"(%outputs_94, %outputs_30) : (tensor<*xf32>, tensor<4xi32>) -> tensor<*xf32>
      %outputs_98, %control_99 = tf_executor.island wraps "tf.Squeeze"(%outputs_96) <{squeeze_dims = [0, 1, 2]}> : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_100, %control_101 = tf_executor.island wraps "tf.ReadVariableOp"(%arg8) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_102, %control_103 = tf_executor.island wraps "tf.ReadVariableOp"(%arg7) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %control_104 = tf_executor.island(%control_75, %control_77, %control_69, %control_57, %control_63, %control_67, %control_103, %control_101, %control_95, %control_83, %control_85, %control_93, %control_91) wraps "tf.NoOp"() : () -> ()
      %outputs_105, %control_106 = tf_executor.island wraps "tf.Mul"(%arg0, %outputs_24) : (tensor<?x12x12x3xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_107, %control_108 = tf_executor.island wraps "tf.AddV2"(%outputs_105, %outputs_26) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_109, %control_110 = tf_executor.island wraps "tf.Conv2D"(%outputs_107, %outputs_74) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_111, %control_112 = tf_executor.island wraps "tf.BiasAdd"(%outputs_109, %outputs_80) <{data_format = "NHWC"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_113, %control_114 = tf_executor.island wraps "tf.Mul"(%outputs_111, %outputs_64) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_115, %control_116 = tf_executor.island wraps "tf.AddV2"(%outputs_113, %outputs_72) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_117, %control_118 = tf_executor.island wraps "tf.Relu6"(%outputs_115) : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_119, %control_120 = tf_executor.island wraps "tf.MaxPool"(%outputs_117) <{data_format = "NHWC", explicit_paddings = [], ksize = [1, 2, 2, 1], padding = "VALID", strides = [1, 2, 2, 1]}> : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_121, %control_122 = tf_executor.island wraps "tf.SpaceToBatchND"(%outputs_119, %outputs_40, %outputs_42) : (tensor<*xf32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<*xf32>
      %outputs_123, %control_124 = tf_executor.island wraps "tf.DepthwiseConv2dNative"(%outputs_121, %outputs_102) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "VALID", strides = [1, 1, 1, 1]}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_125, %control_126 = tf_executor.island wraps "tf.BatchToSpaceND"(%outputs_123, %outputs_34, %outputs_36) : (tensor<*xf32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<*xf32>
      %outputs_127, %control_128 = tf_executor.island wraps "tf.Conv2D"(%outputs_125, %outputs_100) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "VALID", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_129, %control_130 = tf_executor.island wraps "tf.BiasAdd"(%outputs_127, %outputs_98) <{data_format = "NHWC"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_131, %control_132 = tf_executor.island wraps "tf.Mul"(%outputs_32, %outputs_129) : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_133, %control_134 = tf_executor.island wraps "tf.Sigmoid"(%outputs_131) : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_135, %control_136 = tf_executor.island wraps "tf.Mul"(%outputs_129, %outputs_133) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_137, %control_138 = tf_executor.island wraps "tf.Identity"(%outputs_135) : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_139:3, %control_140 = tf_executor.island wraps "tf.IdentityN"(%outputs_135, %outputs_129, %outputs_32) {_gradient_op_type = "CustomGradient-1625", device = ""} : (tensor<*xf32>, tensor<*xf32>, tensor<f32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>)
      %outputs_141, %control_142 = tf_executor.island wraps "tf.AddV2"(%outputs_119, %outputs_139#0) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_143, %control_144 = tf_executor.island wraps "tf.Pad"(%outputs_141, %outputs_54) : (tensor<*xf32>, tensor<4x2xi32>) -> tensor<*xf32>
      %outputs_145, %control_146 = tf_executor.island wraps "tf.Shape"(%outputs_143) : (tensor<*xf32>) -> tensor<*xi32>
      %outputs_147, %control_148 = tf_executor.island wraps "tf.StridedSlice"(%outputs_145, %outputs_10, %outputs_12, %outputs_14) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<*xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xi32>
      %outputs_149, %control_150 = tf_executor.island wraps "tf.Pack"(%outputs_147, %outputs_4, %outputs_6, %outputs_8) <{axis = 0 : i64}> : (tensor<*xi32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<*xi32>
      %outputs_151, %control_152 = tf_executor.island wraps "tf.Conv2DBackpropInput"(%outputs_149, %outputs_82, %outputs_143) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "VALID", strides = [1, 2, 2, 1], use_cudnn_on_gpu = true}> : (tensor<*xi32>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_153, %control_154 = tf_executor.island wraps "tf.BiasAdd"(%outputs_151, %outputs_88) <{data_format = "NHWC"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_155, %control_156 = tf_executor.island wraps "tf.AvgPool"(%outputs_153) <{data_format = "NHWC", ksize = [1, 4, 4, 1], padding = "VALID", strides = [1, 4, 4, 1]}> : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_157, %control_158 = tf_executor.island wraps "tf.Shape"(%outputs_155) : (tensor<*xf32>) -> tensor<*xi32>
      %outputs_159, %control_160 = tf_executor.island wraps "tf.StridedSlice"(%outputs_157, %outputs_18, %outputs_20, %outputs_22) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<*xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xi32>
      %outputs_161, %control_162 = tf_executor.island wraps "tf.Pack"(%outputs_159, %outputs_16) <{axis = 0 : i64}> : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
      %outputs_163, %control_164 = tf_executor.island wraps "tf.Reshape"(%outputs_155, %outputs_161) : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
      %outputs_165, %control_166 = tf_executor.island wraps "tf.MatMul"(%outputs_163, %outputs_92) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_167, %control_168 = tf_executor.island wraps "tf.BiasAdd"(%outputs_165, %outputs_90) <{data_format = "NHWC"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_169, %control_170 = tf_executor.island wraps "tf.Softmax"(%outputs_167) : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_171, %control_172 = tf_executor.island(%control_104) wraps "tf.Identity"(%outputs_169) : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_171, %control_75, %control_77, %control_69, %control_57, %control_63, %control_67, %control_103, %control_101, %control_95, %control_83, %control_85, %control_93, %control_91 : tensor<*xf32>, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control
    }
    return %0 : tensor<*xf32>
  }
}
