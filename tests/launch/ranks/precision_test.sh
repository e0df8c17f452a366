#!/usr/bin/env bash
# --precision on each instruction set that this CPU has, alone and sharded.
# shellcheck source=tests/launch/train.sh
source "$(dirname "$0")/../train.sh"
need mpirun

bert=(run "$BERT" --input "$BERT_INPUTS" --expect "$BERT_ANSWER")
# The bars of the real models in scripts/accept precision, for each token's hidden state.
declare -A least_cosines=([bf16]=0.999 [int8]=0.99)
kerf 0 run "$BERT" --input "$BERT_INPUTS" --json
mv out f32.json

is_close() { # PRECISION [OPTION...]
  kerf 0 run "$BERT" --input "$BERT_INPUTS" --precision "$1" --json "${@:2}"
  jq -es --argjson least "${least_cosines[$1]}" '
    def dot(a; b): [a, b] | transpose | map(.[0] * .[1]) | add;
    map(.results[0] | .shape[-1] as $width | [.values | flatten | _nwise($width)]) | transpose
    | map(dot(.[0]; .[1]) / (dot(.[0]; .[0]) * dot(.[1]; .[1]) | sqrt)) | length > 1 and min >= $least
    ' out f32.json >/dev/null || fail "a cosine with f32 is under ${least_cosines[$1]}"
}

refuses "must be f32, bf16, f16, int16 or int8, not 'fp8'" "${bert[@]}" --precision fp8
kerf 0 "${bert[@]}" --precision int8 --reference
says_once 'ignores the precision int8'

KERF_ISA=none refuses 'this CPU runs only: .*generic' "${bert[@]}"
read -ra isas < <(sed -n 's/,//g; s/.*runs only: //p' err)
for isa in "${isas[@]}"; do
  KERF_ISA=$isa kerf 0 "${bert[@]}" --tolerance 1e-4
  KERF_ISA=$isa is_close bf16
  KERF_ISA=$isa is_close int8
  KERF_ISA=$isa kerf 0 bench "$DENSE" --input 1x2xf32 --weights w=2x2xf32 --runs 1 --json
  json_holds ".isa == \"$isa\""
done

# A product that the model marks HIGHEST keeps its bits, in either spelling.
cat >highest.mlir <<'END'
func.func @main(%x: tensor<2x40xf32>, %w: tensor<40x2xf32>) -> (tensor<2x2xf32>, tensor<1x2x2xf32>) {
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0], precision = [HIGHEST, HIGHEST]
    : (tensor<2x40xf32>, tensor<40x2xf32>) -> tensor<2x2xf32>
  %t = stablehlo.transpose %0, dims = [1, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %i = stablehlo.reshape %x : (tensor<2x40xf32>) -> tensor<1x2x40xf32>
  %f = stablehlo.reshape %w : (tensor<40x2xf32>) -> tensor<1x40x2xf32>
  %1 = stablehlo.convolution(%i, %f) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64,
     precision_config = [#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]}
    : (tensor<1x2x40xf32>, tensor<1x40x2xf32>) -> tensor<1x2x2xf32>
  return %t, %1 : tensor<2x2xf32>, tensor<1x2x2xf32>
}
END
sed s/HIGHEST/DEFAULT/g highest.mlir >default.mlir
values=(--input "2x40xf32=$(seq -s, 1.001 80.001)" --weights "40x2xf32=$(seq -s, 1.003 80.003)")
kerf 0 run highest.mlir "${values[@]}" --output f32.safetensors
for precision in bf16 int8; do
  exact=("${values[@]}" --precision "$precision" --expect f32.safetensors --tolerance 0)
  kerf 0 run highest.mlir "${exact[@]}"
  kerf 1 run default.mlir "${exact[@]}"
done

# The plan counts the smaller weights.
kerf 0 plan "$BERT" --devices 1 --json
whole=$(jq '.ranks[0].weight_bytes' out)
kerf 0 plan "$BERT" --devices 1 --json --precision int8
json_holds ".ranks[0].weight_bytes < $whole"

# Training packs its weights at each step, and lowers the gradients' products too.
kerf 0 "${MLP[@]}" "${FIRST_STATE[@]}" --steps 10 --json
loss=$(jq .loss out)
kerf 0 "${MLP[@]}" "${FIRST_STATE[@]}" --steps 10 --json --precision bf16
json_holds "(.loss / $loss - 1) | . != 0 and fabs < 0.02"

for precision in bf16 int8; do
  RANKS=1
  kerf 1 "${bert[@]}" --precision $precision --tolerance 1e-5 # It does change the arithmetic.
  RANKS=2
  is_close $precision --mesh data=2,model=2
done
exits 2 launch -n 1 "$KERF" "${bert[@]}" : -n 1 "$KERF" "${bert[@]}" --precision int8
says_once 'disagree on .*the precision'
