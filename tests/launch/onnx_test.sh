#!/usr/bin/env bash
# ONNX files: ONNX Runtime's answers, refusals, and text jobs on a graph.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/cli.sh"
need mpirun
need jq
MODELS=$ROOT/tests/formats/data/onnx

for model in "$MODELS"/*/; do
  held=(run "$model" --input "$model/inputs.safetensors" --expect "$model/expected.safetensors")
  RANKS=1 kerf 0 "${held[@]}" --tolerance 1e-5
  RANKS=1 kerf 0 "${held[@]}" --tolerance 1e-5 --reference
  RANKS=2 kerf 0 "${held[@]}" --tolerance 1e-5 --mesh model=2
done

refuses 'Det.*Unique' run "$MODELS/unsupported.onnx" --input 2x2xf32=1
head -c 200 "$MODELS/images/model.onnx" >cut.onnx
refuses 'cut.onnx' inspect cut.onnx

# A size comes from an argument's value.
kerf 0 run "$MODELS/loops" --input x=4x2x3xf32=1 --input trips=i64=5 --input shape=2xi64=2,16
prints '2x16xf32'

mkdir -p outer/inner
cp "$MODELS/encoder/weights.data" outer/ghts.data
LC_ALL=C sed 's|weights.data|../ghts.data|g' "$MODELS/encoder/model.onnx" >outer/inner/model.onnx
refuses 'outside' run outer/inner --input "$MODELS/encoder/inputs.safetensors"

# A text's vector does not depend on the others in its batch.
echo the >one.txt
printf 'the
the cat sat
' >two.txt
for model in encoder coarse; do
  cp -r "$MODELS/$model" .
  printf '%s
' '[PAD]' '[UNK]' '[CLS]' '[SEP]' '[MASK]' the cat sat >$model/vocab.txt
  echo '{"tokenizer_class": "BertTokenizer", "model_max_length": 16}' >$model/tokenizer_config.json
  kerf 0 embed $model --input one.txt --output one.jsonl
  kerf 0 embed $model --input two.txt --output two.jsonl
  cat one.jsonl two.jsonl | jq -s 'map(.embedding)' >out
  json_holds '(.[0] | length) == 8 and .[0] == .[1] and .[1] != .[2]'
done
