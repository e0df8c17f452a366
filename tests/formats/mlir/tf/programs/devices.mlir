// The forms of tf_device, with answers that can be worked out by hand.
!v = tensor<2xf32>
!m = tensor<2x2xf32>
!groups = tensor<2x2xi32>

func.func private @double(%x: tensor<*xf32>) -> tensor<*xf32> {
  %y = "tf.AddV2"(%x, %x) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

func.func @launches() {
  %x = util.unfoldable_constant dense<[1.0, 2.0]> : !v
  %a = "tf_device.launch_func"(%x) {device = "/cpu:0", func = @double} : (!v) -> !v
  %b:2 = "tf_device.parallel_execute"() ({
    "tf_device.launch"() ({
    }) {device = "/device:TPU:0"} : () -> ()
  }, {
    %c = "tf_device.cluster"() ({
      %d = "tf.Mul"(%a, %x) {device = "/device:TPU:1"} : (!v, !v) -> !v
      tf_device.return %d : !v
    }) : () -> !v
    tf_device.return %c, %a : !v, !v
  }) : () -> (!v, !v)
  check.expect_eq_const %b#0, dense<[2.0, 8.0]> : !v
  check.expect_eq_const %b#1, dense<[2.0, 4.0]> : !v
  return
}

// The second sum needs the first, in groups that cross it.
func.func @replicas_sum_in_groups() {
  %a = util.unfoldable_constant dense<1.0> : !v
  %b = util.unfoldable_constant dense<10.0> : !v
  %c = util.unfoldable_constant dense<100.0> : !v
  %d = util.unfoldable_constant dense<1000.0> : !v
  %k = util.unfoldable_constant dense<[1.0, 2.0]> : !v
  %r:8 = tf_device.replicate(%k as %scale: !v, [%a, %b, %c, %d] as %x: !v) {n = 4 : i32,
      devices = {TPU_REPLICATED_CORE_0 = ["/TPU:0", "/TPU:1", "/TPU:2", "/TPU:3"]}} {
    %both:2 = "tf_device.launch"() ({
      %pairs = "tf.Const"() {value = dense<[[0, 1], [3, 2]]> : !groups} : () -> !groups
      %crossed = "tf.Const"() {value = dense<[[0, 2], [1, 3]]> : !groups} : () -> !groups
      %first = "tf.CrossReplicaSum"(%x, %pairs) : (!v, !groups) -> !v
      %scaled = "tf.Mul"(%first, %scale) : (!v, !v) -> !v
      %second = "tf.CrossReplicaSum"(%scaled, %crossed) : (!v, !groups) -> !v
      tf_device.return %first, %second : !v, !v
    }) {device = "TPU_REPLICATED_CORE_0"} : () -> (!v, !v)
    tf_device.return %both#0, %both#1 : !v, !v
  }
  check.expect_eq_const %r#0, dense<11.0> : !v
  check.expect_eq_const %r#2, dense<1100.0> : !v
  check.expect_eq_const %r#4, dense<[1111.0, 2222.0]> : !v
  check.expect_eq_const %r#7, dense<[1111.0, 2222.0]> : !v
  return
}

func.func private @square(%x: !m) -> !m {
  %rows = "tf.XlaSharding"(%x) {_XlaSharding = "{devices=[2,1]<=[2]}"} : (!m) -> !m
  %y = "tf.MatMul"(%rows, %x) : (!m, !m) -> !m
  return %y : !m
}

func.func @a_cluster_of_partitioned_values() {
  %left = util.unfoldable_constant dense<[[1.0], [3.0]]> : tensor<2x1xf32>
  %right = util.unfoldable_constant dense<[[2.0], [4.0]]> : tensor<2x1xf32>
  %x = "tf.TPUPartitionedInput"(%left, %right) {partition_dim = 1 : i64} : (tensor<2x1xf32>, tensor<2x1xf32>) -> !m
  %y = "tf_device.cluster_func"(%x) {func = @square, num_cores_per_replica = 2 : i64,
      input_sharding_configuration = ["\08\03\1A\02\01\02\22\02\00\01"],
      output_sharding_configuration = [""]} : (!m) -> !m
  %rows:2 = "tf.TPUPartitionedOutputV2"(%y) {partition_dims = [2, 1]} : (!m) -> (tensor<1x2xf32>, tensor<1x2xf32>)
  %copies:2 = "tf.TPUPartitionedOutput"(%y) {partition_dim = -1 : i64} : (!m) -> (!m, !m)
  check.expect_eq_const %rows#1, dense<[[15.0, 22.0]]> : tensor<1x2xf32>
  check.expect_eq_const %copies#1, dense<[[7.0, 10.0], [15.0, 22.0]]> : !m
  return
}

func.func private @exported(%platform: tensor<i32>, %x: !v) -> !v {
  %wide = stablehlo.broadcast_in_dim %platform, dims = [] : (tensor<i32>) -> tensor<2xi32>
  %real = stablehlo.convert %wide : (tensor<2xi32>) -> !v
  %y = stablehlo.add %x, %real : !v
  return %y : !v
}

func.func @a_deserialized_module_and_islands() {
  %x = util.unfoldable_constant dense<[1.0, 2.0]> : !v
  %y = tf_executor.graph {
    %first = tf_executor.island {
      tf_executor.yield
    }
    %a:2 = tf_executor.island(%first) {
      %z = "tf.XlaCallModule"(%x) {_entry_function = @exported, module = "", platforms = ["TPU", "CPU"], version = 9 : i64} : (!v) -> !v
      tf_executor.yield %z : !v
    }
    %b, %done = tf_executor.island wraps "tf.PartitionedCall"(%a#0) {f = @double} : (!v) -> !v
    tf_executor.fetch %b, %done : !v, !tf_executor.control
  }
  check.expect_eq_const %y, dense<[4.0, 6.0]> : !v
  return
}
