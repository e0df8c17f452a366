// What a GPU leaves to the host: a loop's predicate and a sort that has no keys. Each run sorts the
// state and adds 1 to it, three times.
module {
  util.global private mutable @state = dense<[3.0, 1.0, 2.0]> : tensor<3xf32>
  func.func public @main() -> tensor<3xf32> {
    %old = util.global.load @state : tensor<3xf32>
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %0:2 = stablehlo.while(%i = %zero, %x = %old) : tensor<i32>, tensor<3xf32>
    cond {
      %three = stablehlo.constant dense<3> : tensor<i32>
      %goes_on = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %goes_on : tensor<i1>
    } do {
      %sorted = "stablehlo.sort"(%x) ({
      ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %gap = stablehlo.subtract %a, %b : tensor<f32>
        %none = stablehlo.constant dense<0.0> : tensor<f32>
        %less = stablehlo.compare LT, %gap, %none : (tensor<f32>, tensor<f32>) -> tensor<i1>
        stablehlo.return %less : tensor<i1>
      }) {dimension = 0 : i64} : (tensor<3xf32>) -> tensor<3xf32>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %ones = stablehlo.constant dense<1.0> : tensor<3xf32>
      %next = stablehlo.add %i, %one : tensor<i32>
      %raised = stablehlo.add %sorted, %ones : tensor<3xf32>
      stablehlo.return %next, %raised : tensor<i32>, tensor<3xf32>
    }
    util.global.store %0#1, @state : tensor<3xf32>
    return %0#1 : tensor<3xf32>
  }
}
