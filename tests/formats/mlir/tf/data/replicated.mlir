module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @main(%arg0: tensor<3xf32> {tf._user_specified_name = "a"}, %arg1: tensor<3xf32> {tf._user_specified_name = "b"}) -> (tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "CrossReplicaSum", inputs = "a,b", outputs = "identity_1_RetVal,identity_2_RetVal"}} {
    %0:2 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.TPUReplicatedInput"(%arg0, %arg1) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> : (tensor<3xf32>, tensor<3xf32>) -> tensor<*xf32>
      %control_0 = tf_executor.island wraps "tf.NoOp"() {_pivot_for_cluster = "cluster_both", device = ""} : () -> ()
      %control_1 = tf_executor.island(%control_0) wraps "tf.NoOp"() {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_both", device = ""} : () -> ()
      %control_2 = tf_executor.island(%control_0) wraps "tf.TPUReplicateMetadata"() <{allow_soft_placement = false, computation_shape = [], device_assignment = [], host_compute_core = [], num_cores_per_replica = 1 : i64, num_replicas = 2 : i64, padding_map = [], step_marker_location = "STEP_MARK_AT_ENTRY", topology = "", tpu_compile_options_proto = "", use_shardy_partitioner = false, use_spmd_for_xla_partitioning = true, use_tpu = true}> {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_both", device = ""} : () -> ()
      %outputs_3, %control_4 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<[[0, 1]]> : tensor<1x2xi32>}> {_tpu_replicate = "cluster_both", device = ""} : () -> tensor<1x2xi32>
      %outputs_5, %control_6 = tf_executor.island(%control_2) wraps "tf.TPUCompilationResult"() {_tpu_compilation_status = "cluster_both", device = ""} : () -> tensor<!tf_type.string>
      %outputs_7, %control_8 = tf_executor.island(%control_2) wraps "tf.Identity"(%outputs) {_tpu_input_identity = true, _tpu_replicate = "cluster_both", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_9, %control_10 = tf_executor.island wraps "tf.Tanh"(%outputs_7) {_tpu_replicate = "cluster_both", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_11, %control_12 = tf_executor.island wraps "tf.CrossReplicaSum"(%outputs_9, %outputs_3) {_tpu_replicate = "cluster_both", device = ""} : (tensor<*xf32>, tensor<1x2xi32>) -> tensor<*xf32>
      %control_13 = tf_executor.island(%control_12) wraps "tf.NoOp"() : () -> ()
      %outputs_14, %control_15 = tf_executor.island wraps "tf.Mul"(%outputs_7, %outputs_11) {_tpu_replicate = "cluster_both", device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_16, %control_17 = tf_executor.island wraps "tf.Identity"(%outputs_14) {_tpu_output_identity = true, _tpu_replicate = "cluster_both", device = "/device:TPU_REPLICATED_CORE:0"} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_18:2, %control_19 = tf_executor.island wraps "tf.TPUReplicatedOutput"(%outputs_16) : (tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>)
      %outputs_20, %control_21 = tf_executor.island(%control_1) wraps "tf.Identity"(%outputs_18#0) : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_22, %control_23 = tf_executor.island(%control_13) wraps "tf.Identity"(%outputs_20) : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_24, %control_25 = tf_executor.island(%control_1) wraps "tf.Identity"(%outputs_18#1) : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_26, %control_27 = tf_executor.island(%control_13) wraps "tf.Identity"(%outputs_24) : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_22, %outputs_26, %control_12 : tensor<*xf32>, tensor<*xf32>, !tf_executor.control
    }
    return %0#0, %0#1 : tensor<*xf32>, tensor<*xf32>
  }
}
