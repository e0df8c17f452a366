// Compile and execute launches, with metadata as text and in the spellings of 2021.
!status = type tensor<!tf.string>
!key = type tensor<2x!tf.string>
!v = type tensor<2xf32>

// Three elements make two padded tiles, which the cores hold in reverse. Core 1 alone has the scale
// and the total. The cores are plain ops, and core 0's result is used before core 1 has run.
func @uneven_tiles_and_maximal_values() {
  %c:3 = "tf._TPUCompileMlir"() {
    metadata = "args { dtype: DT_FLOAT shape { dim { size: 3 } } kind: PARAMETER sharding { type: OTHER tile_assignment_dimensions: 2 tile_assignment_devices: [1, 0] } } args { dtype: DT_FLOAT shape { } sharding { type: MAXIMAL tile_assignment_devices: 1 } } retvals { sharding { type: OTHER tile_assignment_dimensions: 2 tile_assignment_devices: [0, 1] } } retvals { sharding { type: MAXIMAL tile_assignment_devices: 1 } } num_replicas: 1 num_cores_per_replica: 2",
    mlir_module = "module {\0Afunc @main(%x: tensor<3xf32>, %k: tensor<f32>) -> (tensor<3xf32>, tensor<f32>) {\0A%y = \22tf.Mul\22(%x, %k) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>\0A%t = \22tf.L2Loss\22(%x) : (tensor<3xf32>) -> tensor<f32>\0Areturn %y, %t : tensor<3xf32>, tensor<f32>\0A}\0A}"
  } : () -> (!status, !key, !key)
  "tf.TPUCompileSucceededAssert"(%c#0) : (!status) -> ()
  %front = util.unfoldable_constant dense<[1.0, 2.0]> : !v
  %back = util.unfoldable_constant dense<[3.0, 99.0]> : !v
  %k = util.unfoldable_constant dense<10.0> : tensor<f32>
  %a = "tf.TPUExecute"(%back, %c#1) {device = "/job:worker/replica:0/task:0/device:TPU:0"} : (!v, !key) -> !v
  %negated = "tf.Neg"(%a) : (!v) -> !v
  %b:2 = "tf.TPUExecute"(%front, %k, %c#2) {device = "/job:worker/replica:0/task:0/device:TPU:1"} : (!v, tensor<f32>, !key) -> (!v, tensor<f32>)
  check.expect_eq_const %negated, dense<[-10.0, -20.0]> : !v
  check.expect_eq_const %b#0, dense<[30.0, 0.0]> : !v
  check.expect_eq_const %b#1, dense<7.0> : tensor<f32>
  return
}

// The replicas share a key: first in a replicate, and then written out.
func @replicas_meet_inside_a_program() {
  %c:2 = "tf._TPUCompileMlir"() {
    metadata = "\18\02\20\01",
    mlir_module = "func @main(%x: tensor<2xf32>) -> tensor<2xf32> {\0A%g = \22tf.Const\22() {value = dense<[[0, 1]]> : tensor<1x2xi32>} : () -> tensor<1x2xi32>\0A%s = \22tf.CrossReplicaSum\22(%x, %g) : (tensor<2xf32>, tensor<1x2xi32>) -> tensor<2xf32>\0A%y = \22tf.AddV2\22(%x, %s) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>\0Areturn %y : tensor<2xf32>\0A}"
  } : () -> (!status, !key)
  %a = util.unfoldable_constant dense<1.0> : !v
  %b = util.unfoldable_constant dense<10.0> : !v
  %r:2 = tf_device.replicate([%a, %b] as %x: !v) {n = 2 : i32} {
    %y = "tf.TPUExecute"(%x, %c#1) : (!v, !key) -> !v
    tf_device.return %y : !v
  }
  %first = "tf.TPUExecute"(%r#0, %c#1) {device = "/device:TPU:0"} : (!v, !key) -> !v
  %second = "tf.TPUExecute"(%r#1, %c#1) {device = "/device:TPU:1"} : (!v, !key) -> !v
  check.expect_eq_const %r#1, dense<21.0> : !v
  check.expect_eq_const %first, dense<45.0> : !v
  check.expect_eq_const %second, dense<54.0> : !v
  return
}
