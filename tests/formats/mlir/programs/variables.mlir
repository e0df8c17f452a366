// Variables in each dialect: direct and indirect, and through calls, loops and branches.
!i = tensor<i32>
flow.variable @step dense<3> : !i attributes {sym_visibility = "private"}
flow.variable @old mutable dense<10> : !i
util.global private mutable @total : !i
util.global @scale {noinline} : tensor<?xf32> = dense<[1.0, 2.0]> : tensor<2xf32>
ml_program.global private mutable @flag(dense<0> : !i) : !i

func @indirect() {
  %0 = flow.variable.address @old : !iree.ptr<!i>
  %1 = flow.variable.load @step : !i
  call @add_to(%0, %1) : (!iree.ptr<!i>, !i) -> ()
  %2 = "flow.variable.load"() {variable = @old} : () -> !i
  check.expect_eq_const(%2, dense<13> : !i) : !i
  %3 = util.global.load @scale : tensor<?xf32>
  check.expect_eq_const %3, dense<[1.0, 2.0]> : tensor<2xf32>
  return
}

func private @add_to(%address: !iree.ptr<!i>, %x: !i) {
  %0 = flow.variable.load.indirect %address : !iree.ptr<!i> -> !i
  %1 = mhlo.add %0, %x : !i
  flow.variable.store.indirect %1, %address : !i -> !iree.ptr<!i>
  return
}

// Adds the numbers below 5 to @total; the flag is set to the one that equals @step.
func.func @in_a_loop() {
  %zero = stablehlo.constant dense<0> : !i
  %one = stablehlo.constant dense<1> : !i
  %five = stablehlo.constant dense<5> : !i
  %address = util.global.address @total : !util.ptr<!i>
  %0:2 = stablehlo.while(%n = %zero, %where = %address) : !i, !util.ptr<!i>
  cond {
    %1 = stablehlo.compare LT, %n, %five : (!i, !i) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    func.call @add_to(%where, %n) : (!util.ptr<!i>, !i) -> ()
    %step = util.global.load @step : !i
    %hit = stablehlo.compare EQ, %n, %step : (!i, !i) -> tensor<i1>
    "stablehlo.if"(%hit) ({
      ml_program.global_store @flag = %n : !i
      stablehlo.return
    }, {
      stablehlo.return
    }) : (tensor<i1>) -> ()
    %1 = stablehlo.add %n, %one : !i
    stablehlo.return %1, %where : !i, !util.ptr<!i>
  }
  %total = util.global.load @total : !i
  check.expect_eq_const %total, dense<10> : !i
  %flag = ml_program.global_load @flag : !i
  check.expect_eq_const %flag, dense<3> : !i
  return
}
