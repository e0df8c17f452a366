// Shardy's manual regions: nested, partly manual, and over meshes of other shapes and orders.
sdy.mesh @mesh = <["a"=2, "b"=2]>
sdy.mesh @ring = <["r"=4], device_ids=[2, 0, 3, 1]>
sdy.mesh @turned = <["b"=2, "a"=2], device_ids=[0, 2, 1, 3]>

func.func @nested_and_partly_manual() {
  %x = util.unfoldable_constant dense<[[1, 2], [3, 4], [5, 6], [7, 8]]> : tensor<4x2xi32>
  %y = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"a"}, {"b"}]>]
      out_shardings=[<@mesh, [{}, {?}]>] manual_axes={"a"} (%half: tensor<2x2xi32>) {
    %sum = "stablehlo.all_reduce"(%half) ({
    ^bb0(%p: tensor<i32>, %q: tensor<i32>):
      %r = stablehlo.add %p, %q : tensor<i32>
      stablehlo.return %r : tensor<i32>
    }) {replica_groups = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>, use_global_device_ids,
        channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>}
        : (tensor<2x2xi32>) -> tensor<2x2xi32>
    %swapped = sdy.manual_computation(%sum) in_shardings=[<@mesh, [{}, {"b"}]>]
        out_shardings=[<@mesh, [{}, {"b"}]>] manual_axes={"b"} (%column: tensor<2x1xi32>) {
      %other = "stablehlo.collective_permute"(%column) {
          source_target_pairs = dense<[[0, 1], [1, 0], [2, 3], [3, 2]]> : tensor<4x2xi64>,
          channel_handle = #stablehlo.channel_handle<handle = 2, type = 1>}
          : (tensor<2x1xi32>) -> tensor<2x1xi32>
      sdy.return %other : tensor<2x1xi32>
    } : (tensor<2x2xi32>) -> tensor<2x2xi32>
    sdy.return %swapped : tensor<2x2xi32>
  } : (tensor<4x2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %y, dense<[[8, 6], [12, 10]]> : tensor<2x2xi32>
  return
}

func.func @ids_follow_the_order_of_the_mesh() {
  %x = util.unfoldable_constant dense<[10, 20, 30, 40]> : tensor<4xui32>
  %y:2 = sdy.manual_computation(%x) in_shardings=[<@ring, [{"r"}]>]
      out_shardings=[<@ring, [{"r"}]>, <@ring, [{"r"}]>] manual_axes={"r"} (%own: tensor<1xui32>) {
    %id = stablehlo.partition_id : tensor<ui32>
    %row = stablehlo.reshape %id : (tensor<ui32>) -> tensor<1xui32>
    %sent = "stablehlo.collective_broadcast"(%own) {
        replica_groups = dense<[[3, 0]]> : tensor<1x2xi64>,
        channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>}
        : (tensor<1xui32>) -> tensor<1xui32>
    sdy.return %row, %sent : tensor<1xui32>, tensor<1xui32>
  } : (tensor<4xui32>) -> (tensor<4xui32>, tensor<4xui32>)
  check.expect_eq_const %y#0, dense<[2, 0, 3, 1]> : tensor<4xui32>
  check.expect_eq_const %y#1, dense<[0, 30, 30, 0]> : tensor<4xui32>
  return
}

// Each device doubles its value as often as its id says, and the odd ones negate it.
func.func @devices_go_their_own_ways() {
  %x = util.unfoldable_constant dense<1> : tensor<4xi32>
  %y = sdy.manual_computation(%x) in_shardings=[<@turned, [{"b", "a"}]>]
      out_shardings=[<@turned, [{"b", "a"}]>] manual_axes={"a", "b"} (%own: tensor<1xi32>) {
    %zero = stablehlo.constant dense<0> : tensor<ui32>
    %one = stablehlo.constant dense<1> : tensor<ui32>
    %doubled:2 = stablehlo.while(%i = %zero, %v = %own) : tensor<ui32>, tensor<1xi32>
    cond {
      %id = stablehlo.partition_id : tensor<ui32>
      %goes_on = stablehlo.compare LT, %i, %id : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
      stablehlo.return %goes_on : tensor<i1>
    } do {
      %next = stablehlo.add %i, %one : tensor<ui32>
      %twice = stablehlo.add %v, %v : tensor<1xi32>
      stablehlo.return %next, %twice : tensor<ui32>, tensor<1xi32>
    }
    %bit = stablehlo.and %doubled#0, %one : tensor<ui32>
    %odd = stablehlo.convert %bit : (tensor<ui32>) -> tensor<i32>
    %signed = "stablehlo.case"(%odd) ({
      stablehlo.return %doubled#1 : tensor<1xi32>
    }, {
      %negated = stablehlo.negate %doubled#1 : tensor<1xi32>
      stablehlo.return %negated : tensor<1xi32>
    }) : (tensor<i32>) -> tensor<1xi32>
    sdy.return %signed : tensor<1xi32>
  } : (tensor<4xi32>) -> tensor<4xi32>
  check.expect_eq_const %y, dense<[1, 4, -2, -8]> : tensor<4xi32>
  return
}

func.func @unreduced() {
  %x = util.unfoldable_constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %sum = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"a"}]>] out_shardings=[<@mesh, [{}], unreduced={"a"}>] manual_axes={"a"} (%part: tensor<2xf32>) {
    sdy.return %part : tensor<2xf32>
  } : (tensor<4xf32>) -> tensor<2xf32>
  %same = sdy.manual_computation(%sum) in_shardings=[<@mesh, [{}], unreduced={"a"}>] out_shardings=[<@mesh, [{}], unreduced={"a"}>] manual_axes={"a"} (%term: tensor<2xf32>) {
    sdy.return %term : tensor<2xf32>
  } : (tensor<2xf32>) -> tensor<2xf32>
  check.expect_eq_const %same, dense<[4.0, 6.0]> : tensor<2xf32>
  func.return
}
