#!/usr/bin/env bash
# kerf run --text on each family and head, against Transformers and sentence-transformers.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/cli.sh"
need jq
TEXT=$ROOT/tests/formats/data/text

# Every field that the peer gives is the same, and a score is within 1e-4.
same_findings() { # FILE
  jq -e --slurpfile want "$1" '[.results[] | .labels // .entities // .answers] as $got
    | ($got | map(length)) == ($want[0] | map(length)) and ($got | flatten | length) > 0
      and ([$got, $want[0] | flatten] | transpose | all(.[0] as $mine | .[1] | to_entries
        | all(if .key == "score" then (.value - $mine.score | fabs) < 1e-4
              else .value == $mine[.key] end)))' out >/dev/null || fail "differs from $1"
}

for folder in "$TEXT"/*; do
  mapfile -t request < <(jq -r '.[]' "$folder/request.json")
  for mesh in data=1 model=2 data=2,model=3 stage=2; do
    kerf 0 run "$folder" "${request[@]}" --mesh "$mesh" --threads 1 \
      --expect "$folder/expected.safetensors" --tolerance 2e-5
  done
  [[ -f $folder/findings.json ]] || continue
  kerf 0 run "$folder" "${request[@]}" --json
  same_findings "$folder/findings.json"
done

kerf 0 run "$TEXT/distilbert-labels" --text $'a\e[2Jb' --text "$(printf 'dog %.0s' {1..99})"
prints '^  0\.[0-9]{4}  glad$'
prints '^(dog ){17}.*\.\.\.$'
says_once "text 2 was cut to the model's 64 tokens"
! grep -q $'\e' out || fail "printed an escape"

# A context of any length is searched, so the answer is the same after words that are not read.
context=$(printf 'the dog runs, and she lives in Berlin %s ' {1..200})
kerf 0 run "$TEXT/distilbert-answers" --text where --text-pair "$context" --json
# shellcheck disable=SC2016 # The variable is jq's.
json_holds '.results[0] | .answers[0] as $best
  | (.truncated | not) and $best.start > 500 and .text_pair[$best.start:$best.end] == $best.text'
kerf 0 run "$TEXT/distilbert-answers" --text where --text-pair ''
prints 'nothing found'

refuses 'its context: give that as --text-pair' run "$TEXT/distilbert-answers" --text where
refuses 'no room for its context' run "$TEXT/distilbert-answers" --text "$context" --text-pair a
refuses '2 --text and 3 --text-pair' run "$TEXT/roberta-reranker" --text={a,b} --text-pair={a,b,c}
refuses '0 --text and 1 --text-pair' run "$TEXT/roberta-reranker" --text-pair a
refuses 'not valid UTF-8: byte 3 is 0xE9' run "$TEXT/bert-entities" --text $'caf\xe9'
refuses '--input cannot go with it' run "$TEXT/bert-entities" --text a --input 1x1xi32=1
refuses 'has no tokenizer' run "$ROOT/tests/formats/data/pooler" --text a
refuses 'is not a checkpoint folder' run "$DENSE" --text a

# Older checkpoints name their pooling by flags, and keep the encoder in a folder of its own.
mkdir -p old/1_Pooling
cp -r "$TEXT/mpnet-sentences" old/0_Transformer
echo '{"pooling_mode_cls_token": false, "pooling_mode_mean_tokens": true}' >old/1_Pooling/config.json
modules='{"path": "0_Transformer", "type": "sentence_transformers.models.Transformer"},
  {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}'
echo "[$modules]" >old/modules.json
mapfile -t request < <(jq -r '.[]' old/0_Transformer/request.json)
kerf 0 run old "${request[@]}" --expect old/0_Transformer/expected.safetensors --tolerance 2e-5
echo '{"pooling_mode_cls_token": true}' >old/1_Pooling/config.json
kerf 1 run old "${request[@]}" --expect old/0_Transformer/expected.safetensors --tolerance 2e-5

# A module that kerf lacks stops sentence vectors, and not the encoder.
echo "[$modules, {\"path\": \"2\", \"type\": \"a.LSTM\"}]" >old/modules.json
refuses "module 'a.LSTM' is not supported" run old --function embed --input 1x2xi32=5
kerf 0 run old --input 1x2xi32=5
