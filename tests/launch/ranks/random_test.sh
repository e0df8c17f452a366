#!/usr/bin/env bash
# stablehlo.rng gives fresh numbers in each step, trip and device, and the same ones in each job.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
need mpirun
need jq

draw() { # NAME COUNT [TYPE]
  local type=${3:-f32}
  echo "%a$1 = stablehlo.constant dense<1.0> : tensor<$type>
    %b$1 = stablehlo.constant dense<2.0> : tensor<$type>
    %s$1 = stablehlo.constant dense<$2> : tensor<1xi64>
    %$1 = stablehlo.rng %a$1, %b$1, %s$1, distribution = UNIFORM
      : (tensor<$type>, tensor<$type>, tensor<1xi64>) -> tensor<$2x$type>"
}

# Each of four trips draws one number of the metric.
cat >step.mlir <<END
func.func private @draw() -> tensor<1xf32> {
  $(draw r 1)
  return %r : tensor<1xf32>
}
func.func @main(%w: tensor<4xf32> loc("w")) -> (tensor<4xf32>, tensor<4xf32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %four = stablehlo.constant dense<4> : tensor<i32>
  %loop:2 = stablehlo.while(%i = %zero, %x = %w) : tensor<i32>, tensor<4xf32> cond {
    %more = stablehlo.compare LT, %i, %four : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %r = func.call @draw() : () -> tensor<1xf32>
    %y = stablehlo.dynamic_update_slice %x, %r, %i : (tensor<4xf32>, tensor<1xf32>, tensor<i32>) -> tensor<4xf32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %y : tensor<i32>, tensor<4xf32>
  }
  $(draw z 4)
  %next = stablehlo.add %w, %z : tensor<4xf32>
  %both = stablehlo.multiply %loop#1, %loop#1 : tensor<4xf32>
  return %next, %both : tensor<4xf32>, tensor<4xf32>
}
END
train=(train step.mlir --state w=4xf32=0 --loss none)
numbers() { jq -cs 'map(.metrics[]) | flatten' "$1"; }
kerf 0 "${train[@]}" --steps 4 --log whole.jsonl --output whole.safetensors
[[ $(numbers whole.jsonl | jq 'unique | length') == 16 ]] || fail "numbers repeat"
kerf 0 "${train[@]}" --steps 2 --log halves.jsonl --checkpoint saved
RANKS=2 kerf 0 "${train[@]}" --steps 4 --log halves.jsonl --checkpoint saved --resume --mesh data=2 \
  --expect whole.safetensors --tolerance 0
[[ $(numbers halves.jsonl) == "$(numbers whole.jsonl)" ]] || fail "other numbers after the resume"
kerf 0 "${train[@]}" --steps 4 --reference --expect whole.safetensors --tolerance 0

# The loop goes on until it draws under 1.01, so with the same number each time it would never end.
cat >until.mlir <<END
func.func @main() -> tensor<i32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %n = stablehlo.while(%i = %zero) : tensor<i32> cond {
    $(draw r 1)
    %x = stablehlo.reshape %r : (tensor<1xf32>) -> tensor<f32>
    %least = stablehlo.constant dense<1.01> : tensor<f32>
    %more = stablehlo.compare GT, %x, %least : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j : tensor<i32>
  }
  return %n : tensor<i32>
}
END
exits 0 timeout 20 "$KERF" run until.mlir --json
json_holds '.results[0].values | flatten[0] > 0'

cat >devices.mlir <<END
sdy.mesh @mesh = <["x"=2]>
func.func @main() -> tensor<4xf32> {
  %all = sdy.manual_computation() in_shardings=[] out_shardings=[<@mesh, [{"x"}]>] manual_axes={"x"} () {
    $(draw r 2)
    sdy.return %r : tensor<2xf32>
  } : () -> tensor<4xf32>
  return %all : tensor<4xf32>
}
END
RANKS=2 kerf 0 run devices.mlir --json
json_holds '.results[0].values | flatten | unique | length == 4'

for type in bf16 f16; do
  echo "func.func @main() -> tensor<20000x$type> { $(draw r 20000 $type)
    return %r : tensor<20000x$type> }" >bound.mlir
  kerf 0 run bound.mlir --json
  json_holds '.results[0].values | flatten | min == 1 and max < 2 and max > 1.99 and
    (add / length - 1.5 | fabs) < 0.01 and (unique | length) >= 128'
done
