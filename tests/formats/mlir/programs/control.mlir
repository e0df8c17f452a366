// Loops, conditionals, tuples, tokens and branches.
!i = tensor<i32>
!state = tuple<!i, tuple<!i>>

func @while_over_a_tuple() {
  %one = util.unfoldable_constant dense<1> : !i
  %limit = mhlo.constant dense<4> : !i
  %inner = "mhlo.tuple"(%one) : (!i) -> tuple<!i>
  %start = "mhlo.tuple"(%one, %inner) : (!i, tuple<!i>) -> !state
  %end = "mhlo.while"(%start) ( {
  ^bb0(%s: !state):
    %n = "mhlo.get_tuple_element"(%s) {index = 0 : i32} : (!state) -> !i
    %p = "mhlo.compare"(%n, %limit) {comparison_direction = "LE"} : (!i, !i) -> tensor<i1>
    "mhlo.return"(%p) : (tensor<i1>) -> ()
  },  {
  ^bb0(%s: !state):
    %n = "mhlo.get_tuple_element"(%s) {index = 0 : i32} : (!state) -> !i
    %t = "mhlo.get_tuple_element"(%s) {index = 1 : i32} : (!state) -> tuple<!i>
    %f = "mhlo.get_tuple_element"(%t) {index = 0 : i32} : (tuple<!i>) -> !i
    %0 = mhlo.multiply %f, %n : !i
    %1 = mhlo.add %n, %one : !i
    %2 = "mhlo.tuple"(%0) : (!i) -> tuple<!i>
    %3 = "mhlo.tuple"(%1, %2) : (!i, tuple<!i>) -> !state
    "mhlo.return"(%3) : (!state) -> ()
  }) : (!state) -> !state
  %t = stablehlo.get_tuple_element %end[1] : (!state) -> tuple<!i>
  %factorial = stablehlo.get_tuple_element %t[0] : (tuple<!i>) -> !i
  check.expect_eq_const(%factorial, dense<24> : !i) : !i
  return
}

func.func @conditionals() {
  %no = util.unfoldable_constant dense<false> : tensor<i1>
  %a = stablehlo.constant dense<3> : !i
  %b = stablehlo.constant dense<5> : !i
  %token = stablehlo.after_all : !stablehlo.token
  %0:2 = "stablehlo.if"(%no) ({
    stablehlo.return %a, %token : !i, !stablehlo.token
  }, {
    stablehlo.return %b, %token : !i, !stablehlo.token
  }) : (tensor<i1>) -> (!i, !stablehlo.token)
  check.expect_eq %0#0, %b : !i
  %1 = "mhlo.if"(%no, %a, %b) ({
  ^bb0(%x: !i):
    "mhlo.return"(%x) : (!i) -> ()
  }, {
  ^bb0(%x: !i):
    %2 = mhlo.negate %x : !i
    "mhlo.return"(%2) : (!i) -> ()
  }) : (tensor<i1>, !i, !i) -> !i
  check.expect_eq_const %1, dense<-5> : !i
  return
}

// Counts the steps of the Collatz sequence, through values that cross blocks.
func.func private @steps(%start: !i) -> !i {
  %zero = arith.constant dense<0> : !i
  %one = arith.constant dense<1> : !i
  cf.br ^head(%start, %zero : !i, !i)
^head(%n: !i, %count: !i):
  %next_count = mhlo.add %count, %one : !i
  %0 = mhlo.compare EQ, %n, %one : (!i, !i) -> tensor<i1>
  %done = tensor.extract %0[] : tensor<i1>
  cond_br %done, ^end, ^step
^step:
  %low = mhlo.and %n, %one : !i
  %odd = arith.cmpi ne, %low, %zero : !i
  %half = mhlo.shift_right_logical %n, %one : !i
  %1 = mhlo.add %n, %n : !i
  %2 = mhlo.add %1, %n : !i
  %up = mhlo.add %2, %one : !i
  cf.cond_br %odd, ^head(%up, %next_count : !i, !i), ^head(%half, %next_count : !i, !i)
^end:
  return %count : !i
}

func.func @branches() {
  %six = util.unfoldable_constant dense<6> : !i
  br ^call
^call:
  %0 = call @steps(%six) : (!i) -> !i
  check.expect_eq_const(%0, dense<8> : !i) : !i
  return
}

func.func @scan_backwards() {
  %x = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %one = stablehlo.constant dense<1> : tensor<2xi32>
  %0:2 = chlo.scan(%x) inits(%one) dimension=1 attributes {is_reverse = true} {
  ^bb0(%item: tensor<2xi32>, %carry: tensor<2xi32>):
    %1 = stablehlo.multiply %item, %carry : tensor<2xi32>
    stablehlo.return %carry, %1 : tensor<2xi32>, tensor<2xi32>
  } : (tensor<2x3xi32>, tensor<2xi32>) -> (tensor<2x3xi32>, tensor<2xi32>)
  check.expect_eq_const %0#0, dense<[[6, 3, 1], [30, 6, 1]]> : tensor<2x3xi32>
  check.expect_eq_const %0#1, dense<[6, 120]> : tensor<2xi32>
  return
}
