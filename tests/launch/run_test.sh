#!/usr/bin/env bash
# kerf run and kerf check, on one rank.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/cli.sh"

answer='result0 (y): 1x2xf32=14,26'
kerf 0 run "$DENSE" "${DENSE_WEIGHTS[@]}" --input x=1x2xf32=1 --device cpu --precision=f32
prints_only "$answer"
kerf 0 run --reference "$DENSE" --input 1x2xf32=1 --input 2xf32=10,20 --input arg1=2x2xf32=1,2,3,4
prints_only "$answer"
kerf 0 run "$DENSE" --input 1x2xf32=1 --weights 2x2xf32=1,2,3,4 --input 2xf32=10,20
prints_only "$answer"

# A result can be written in each format, expected, and given back as an input or a weight.
dense=("$DENSE" "${DENSE_WEIGHTS[@]}")
for file in y.safetensors y.npz 'y=1.npy' 'ý y.npy'; do
  kerf 0 run "${dense[@]}" --input 2x2xf32=1,0,0,1 --output "$file"
  kerf 0 run "${dense[@]}" --input 2x2xf32=1,0,0,1 --expect "$file" --tolerance 0
  kerf 1 run "${dense[@]}" --input 2x2xf32=1,0,0,1.1 --expect "$file"
  says_once 'element 3 of result0 is 24.4, but 24 was expected'
  kerf 0 run "${dense[@]}" --input 2x2xf32=1,0,0,1.1 --expect "$file" --tolerance 0.02
  kerf 1 run "${dense[@]}" --input 1x2xf32=1 --expect "$file"
done
kerf 0 run "$DENSE" --input 'y=1.npy' --weights 'w=ý y.npy' --weights b=2xf32=0
prints '=407,770,455,862$'

# A file without tensors gives nothing, but cannot be what is expected.
printf '\2\0\0\0\0\0\0\0{}' >none.safetensors
kerf 0 run "${dense[@]}" --input 1x2xf32=1 --weights none.safetensors --input none.safetensors
refuses 'no tensors' run "${dense[@]}" --input 1x2xf32=1 --expect none.safetensors

# The last values of mutable variables follow the results, and can start the next run.
kerf 0 run "$COUNTER" --input 2xf32=1,2
prints_only $'result0: 2xf32=11,22\ntotal: 2xf32=11,22'
kerf 0 run "$COUNTER" --input 2xf32=1,2 --output state.npz
kerf 0 run "$COUNTER" --input 2xf32=0 --weights state.npz --expect state.npz
kerf 0 run "$COUNTER" --input 2xf32=1 --input total=2xf32=10,21 --expect state.npz --reference
prints '^total: 2xf32, differs by 0 '
kerf 0 run "$COUNTER" --input 2xf32=1 --output state.npy
says_once 'variables are not written'

bert=("$BERT" --input "$BERT_INPUTS" --expect "$BERT_ANSWER")
kerf 0 run "${bert[@]}" --reference
kerf 0 run "${bert[@]}" --weights "$BERT" --threads 3 --memory-limit 64MiB
kerf 0 run "${bert[@]}" --config "$ROOT/examples/shard.yaml" --dump-ir dumps/bert
for pass in 01-import 02-simplify 03-propagate 04-lower-device0 05-simplify-device3; do
  kerf 0 inspect "dumps/bert/$pass.mlir"
done
kerf 3 run "${bert[@]}" --memory-limit 10K
says_once 'limit'

write_check good.mlir 3.0
write_check near.mlir 3.01
echo 'func.func @nothing() { func.return }' >unchecked.mlir
echo 'func.func @' >broken.mlir
kerf 0 check good.mlir
prints_only 'PASS good.mlir'
kerf 0 check --tolerance 0.01 --reference good.mlir near.mlir
kerf 1 check near.mlir unchecked.mlir good.mlir
prints_only $'FAIL near.mlir\nFAIL unchecked.mlir\nPASS good.mlir'
says '^near.mlir:5:'
says '^unchecked.mlir: error: no check ran'
kerf 2 check broken.mlir absent.mlir near.mlir good.mlir
prints_only $'ERROR broken.mlir\nERROR absent.mlir\nFAIL near.mlir\nPASS good.mlir'
kerf 1 run near.mlir

# Both parts call their function @sum, and the second one fails.
{ cat good.mlir && echo '// -----' && cat near.mlir; } >parts.mlir
kerf 1 check parts.mlir
says_once '^parts.mlir:13:'

cat >square.mlir <<'END'
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.multiply %x, %x : tensor<2xf32>
  return %y : tensor<2xf32>
}
END
kerf 0 run square.mlir --input 2xf32=3,4 --gradient arg0 --cotangent 2xf32=1,10 --json
json_holds '.results[1] | .name == "grad.arg0" and .values == [6, 80]'
refuses "'cotangent' is 3xf32" run square.mlir --input 2xf32=3,4 --gradient arg0 --cotangent 3xf32=1

# The side that a select does not take has an infinite slope at 0.
cat >root.mlir <<'END'
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<2xf32>
  %is_above = stablehlo.compare GT, %x, %zero : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  %root = stablehlo.sqrt %x : tensor<2xf32>
  %y = stablehlo.select %is_above, %root, %x : tensor<2xi1>, tensor<2xf32>
  return %y : tensor<2xf32>
}
END
kerf 0 run root.mlir --input 2xf32=0,4 --gradient arg0 --json
json_holds '.results[1].values == [1, 0.25]'

kerf 0 check "$ROOT"/tests/formats/mlir/programs/*.mlir
