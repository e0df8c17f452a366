// Resource variables, with answers that can be worked out by hand.
!v = tensor<2xf32>
!s = tensor<f32>
!handle = tensor<!tf_type.resource<!v>>
!any = tensor<*x!tf_type.resource>

"tf_saved_model.session_initializer"() {initializers = [@start]} : () -> ()

func.func @start() {
  %ones = "tf.Const"() {value = dense<1.0> : !v} : () -> !v
  %twos = "tf.AddV2"(%ones, %ones) : (!v, !v) -> !v
  %a = "tf.VarHandleOp"() {container = "", shared_name = "a"} : () -> !handle
  %b = "tf.VarHandleOp"() {container = "", shared_name = "b"} : () -> !any
  "tf.AssignVariableOp"(%a, %ones) : (!handle, !v) -> ()
  "tf.AssignVariableOp"(%b, %twos) : (!any, !v) -> ()
  return
}

func.func @a_read_is_a_snapshot() {
  %a = "tf.VarHandleOp"() {container = "", shared_name = "a"} : () -> !handle
  %again = "tf.VarHandleOp"() {container = "", shared_name = "a"} : () -> !handle
  %same:2 = "tf.IdentityN"(%again, %a) : (!handle, !handle) -> (!any, !any)
  %before = "tf.ReadVariableOp"(%a) : (!handle) -> !v
  %index = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %five = "tf.Const"() {value = dense<5.0> : !s} : () -> !s
  "tf.ResourceScatterAdd"(%same#0, %index, %five) : (!any, tensor<i32>, !s) -> ()
  "tf.AssignSubVariableOp"(%same#1, %before) : (!any, !v) -> ()
  %after = "tf.ReadVariableOp"(%a) : (!handle) -> !v
  %row = "tf.ResourceGather"(%a, %index) : (!handle, tensor<i32>) -> !s
  check.expect_eq_const %before, dense<1.0> : !v
  check.expect_eq_const %after, dense<[0.0, 5.0]> : !v
  check.expect_eq_const %row, dense<5.0> : !s
  return
}

func.func private @goes_on(%n: tensor<i32>, %h: !any) -> tensor<i32> {
  return %n : tensor<i32>
}

func.func private @doubles(%n: tensor<i32>, %h: !any) -> (tensor<i32>, !any) {
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %less = "tf.Sub"(%n, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %value = "tf.ReadVariableOp"(%h) : (!any) -> tensor<*xf32>
  "tf.AssignAddVariableOp"(%h, %value) : (!any, tensor<*xf32>) -> ()
  %passed = "tf.Identity"(%h) : (!any) -> !any
  return %less, %passed : tensor<i32>, !any
}

func.func @a_handle_goes_through_a_loop() {
  %b = "tf.VarHandleOp"() {container = "", shared_name = "b"} : () -> !any
  %n = util.unfoldable_constant dense<3> : tensor<i32>
  %end:2 = "tf.While"(%n, %b) {cond = @goes_on, body = @doubles, is_stateless = false} : (tensor<i32>, !any) -> (tensor<i32>, !any)
  %last = "tf.ReadVariableOp"(%end#1) : (!any) -> !v
  check.expect_eq_const %last, dense<16.0> : !v
  return
}

func.func @two_variables_are_the_tiles_of_one() {
  %a = "tf.VarHandleOp"() {container = "", shared_name = "a"} : () -> !handle
  %b = "tf.VarHandleOp"() {container = "", shared_name = "b"} : () -> !any
  %whole = "tf.TPUPartitionedInputV2"(%a, %b) {partition_dims = [2]} : (!handle, !any) -> !any
  %steps = "tf.Const"() {value = dense<[10.0, 20.0, 30.0, 40.0]> : tensor<4xf32>} : () -> tensor<4xf32>
  "tf.AssignAddVariableOp"(%whole, %steps) : (!any, tensor<4xf32>) -> ()
  %second = "tf.ReadVariableOp"(%b) : (!any) -> !v
  check.expect_eq_const %second, dense<[32.0, 42.0]> : !v
  return
}

// With a rate and a momentum of 0.5, and a gradient of 4.
func.func @optimizers() {
  %a = "tf.VarHandleOp"() {container = "", shared_name = "a"} : () -> !handle
  %b = "tf.VarHandleOp"() {container = "", shared_name = "b"} : () -> !any
  %half = "tf.Const"() {value = dense<0.5> : !s} : () -> !s
  %g = "tf.Const"() {value = dense<4.0> : !v} : () -> !v
  "tf.ResourceApplyGradientDescent"(%a, %half, %g) : (!handle, !s, !v) -> ()  // a = -1
  "tf.ResourceApplyMomentum"(%a, %b, %half, %g, %half) : (!handle, !any, !s, !v, !s) -> ()  // b = 5, a = -3.5
  "tf.ResourceApplyKerasMomentum"(%a, %b, %half, %g, %half) {use_nesterov = true} : (!handle, !any, !s, !v, !s) -> ()
  %value = "tf.ReadVariableOp"(%a) : (!handle) -> !v
  %velocity = "tf.ReadVariableOp"(%b) : (!any) -> !v
  check.expect_eq_const %velocity, dense<0.5> : !v
  check.expect_eq_const %value, dense<-5.25> : !v
  return
}

func.func private @adds_over_replicas(%x: !v, %w: !v) -> !v {
  %all = "tf.Const"() {value = dense<[[0, 1]]> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %sum = "tf.CrossReplicaSum"(%x, %all) : (!v, tensor<1x2xi32>) -> !v
  %next = "tf.AddV2"(%w, %sum) : (!v, !v) -> !v
  return %next : !v
}

// A training loop. Each replica adds the same sum to its copy, so each trip adds it once.
func.func @a_packed_variable_is_mirrored() {
  %a = "tf.VarHandleOp"() {container = "", shared_name = "a"} : () -> !handle
  %n = util.unfoldable_constant dense<3> : tensor<i32>
  %ten = util.unfoldable_constant dense<10.0> : !v
  %hundred = util.unfoldable_constant dense<100.0> : !v
  %end = "tf.WhileRegion"(%n) ({
  ^bb0(%left: tensor<i32>):
    %goes_on = "tf.ToBool"(%left) : (tensor<i32>) -> tensor<i1>
    "tf.Yield"(%goes_on) : (tensor<i1>) -> ()
  }, {
  ^bb0(%left: tensor<i32>):
    tf_device.replicate([%ten, %hundred] as %x: !v, %a as %own: !handle) {n = 2 : i32} {
      %w = "tf.ReadVariableOp"(%own) : (!handle) -> !v
      %next = "tf_device.cluster_func"(%x, %w) {_tpu_replicate = "step", func = @adds_over_replicas} : (!v, !v) -> !v
      "tf.AssignVariableOp"(%own, %next) : (!handle, !v) -> ()
    }
    %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %less = "tf.Sub"(%left, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tf.Yield"(%less) : (tensor<i32>) -> ()
  }) {is_stateless = false} : (tensor<i32>) -> tensor<i32>
  %last = "tf.ReadVariableOp"(%a) : (!handle) -> !v
  check.expect_eq_const %last, dense<331.0> : !v
  return
}
