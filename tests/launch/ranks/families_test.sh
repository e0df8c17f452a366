# shellcheck shell=bash
# Each newer family gives Transformers' answers: padded and packed, alone and split in each way.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
need jq
cat >named.yaml <<'END'
devices: {front: /task:0, back: /task:1}
place: [{match: "*embed*", device: front}, {match: "*", device: back}]
END

for model in "$ROOT"/tests/formats/data/families/*; do
  padded=(run "$model" --input "$model/inputs.safetensors" --expect "$model/expected.safetensors")
  RANKS=1
  kerf 0 "${padded[@]}"
  kerf 0 plan "$model" --input input_ids=1x8xi64 --devices 2 --mesh model=2 --json
  # MobileBERT has a block for each feed-forward network, and two more for its bottlenecks.
  blocks=$(jq '.num_hidden_layers * (3 + (.num_feedforward_networks // -1))' "$model/config.json")
  json_holds "[.layers[] | select(.name | test(\"layer\")).collectives] | add == $blocks"
  RANKS=2
  kerf 0 "${padded[@]}" --config named.yaml
  for mesh in model=1 model=2 stage=2 sequence=2; do
    kerf 0 predict "$model" --input "$model/texts.jsonl" --field text --mesh $mesh
    jq -es --slurpfile want "$model/texts.jsonl" '[[.[].labels | sort_by(.label)[].score], [$want[].scores[]]] |
      transpose | length == 4 and all(.[0] - .[1] | fabs < 1e-5)' out >/dev/null || fail "other scores"
  done
done
