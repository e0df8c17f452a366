# shellcheck shell=bash
# Fine-tuning: each family and task learns, every mesh takes the same steps, and bad input is named.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
need jq
FAMILIES=$ROOT/tests/formats/data/families
jq -nc 'range(24) | (. % 2) as $k | ["aaa", "zz"][$k] as $word | [range(2 + . % 5) | $word] as $words |
  ([97 + .] | implode) as $own |
  {text: ($words | join(" ") + $own), pair: ($own * 3), label: ["yes", "no"][$k], share: (0.1 + 0.8 * $k),
   many: [["a"], ["a", "b"]][$k], tags: [$words[] | ["O", "B-X"][$k]]}' >in.jsonl
COMMON=(--input in.jsonl --field text --learning-rate 0.01 --log log --threads 1)
CLASSIFY=(--task classify --label-field label)

tune() { # MODEL OPTION...
  rm -rf tuned
  kerf 0 finetune "$FAMILIES/$1" "${COMMON[@]}" --output tuned --json "${@:2}"
}

learns() { # MODEL OPTION...
  tune "$@" --eval in.jsonl --epochs 6 --dropout 0
  json_holds '.scores | length == 6 and .[-1].loss < 0.9 * .[0].loss'
}

follows() { # LOG [TOLERANCE]
  jq -es --slurpfile want "$1" "[map(.loss), (\$want | map(.loss))] | transpose |
    length > 3 and all(.[0] - .[1] | fabs < ${2:-1e-4})" log >/dev/null || fail "other losses"
}

for family in "$FAMILIES"/*; do learns "${family##*/}" "${CLASSIFY[@]}"; done
learns electra "${CLASSIFY[@]}" --html curves.html
json_holds '.scores[-1] | .accuracy == 1 and .f1 == 1'
grep -q '<svg' curves.html || fail "no curves"
kerf 0 predict tuned --input in.jsonl --field text
jq -es --slurpfile want in.jsonl 'map(.labels[0].label) == ($want | map(.label))' out >/dev/null ||
  fail "the saved model gives other labels"
learns electra --task classify --label-field many
learns electra --task classify --label-field share
learns electra --task rerank --label-field share --pair-field pair
learns electra --task tag --label-field tags
learns electra --task embed --pair-field pair
kerf 0 embed tuned --text aaa
learns ../text/bert-entities --task mlm
learns modernbert "${CLASSIFY[@]}" --precision bf16
learns modernbert "${CLASSIFY[@]}" --freeze 'embeddings.*'

# The adapters are merged: the saved model starts where training ended.
learns llama "${CLASSIFY[@]}" --lora 2
last=$(jq '.scores[-1].loss' out)
kerf 0 finetune tuned "${COMMON[@]}" "${CLASSIFY[@]}" --dropout 0 --batch 24 --steps 1 --output again --json
json_holds ".loss - $last | fabs < 1e-5"

cat >named.yaml <<'END'
devices: {front: /task:0, back: /task:1}
place: [{match: "*embeddings*", device: front}, {match: "*", device: back}]
END
echo '{mesh: {stage: 2}, microbatches: 3}' >pipeline.yaml
echo '{mesh: {stage: 2, data: 2}, microbatches: 2}' >grid.yaml
for task in "${CLASSIFY[*]}" "--task embed --pair-field pair"; do
  read -ra job <<<"$task --steps 5 --dropout 0.2"
  RANKS=1
  tune electra "${job[@]}"
  mv log alone
  RANKS=2
  for way in --mesh=data=2 --mesh=model=2 --mesh=stage=2 --shard-state --config={named,pipeline,grid}.yaml; do
    tune electra "${job[@]}" "$way"
    follows alone
  done
done
RANKS=1
tune electra "${CLASSIFY[@]}" --steps 5 --dropout 0.2
mv log alone
tune electra "${CLASSIFY[@]}" --steps 5 --dropout 0.2 --accumulate 3
follows alone

# Under the least memory limit that it takes, a step has more products and the same losses.
job=("${CLASSIFY[@]}" --steps 5 --batch 24 --dropout 0.2)
tune gemma3_text "${job[@]}" --dump-ir free
mv log alone
kerf 3 finetune "$FAMILIES/gemma3_text" "${COMMON[@]}" "${job[@]}" --output never --memory-limit 1K
tune gemma3_text "${job[@]}" --dump-ir tight --memory-limit "$(sed -En 's/.*needs ([0-9]+) bytes.*/\1/p' err)"
follows alone
(($(grep -c matmul tight/10-*) > $(grep -c matmul free/10-*))) || fail "nothing is recomputed"

tune electra "${CLASSIFY[@]}" --checkpoint saved --checkpoint-every 4 --keep 9
mv tuned unbroken
rm -r saved/step-0000000[89]
tune electra "${CLASSIFY[@]}" --checkpoint saved --resume
json_holds '.first_step == 4'
cmp -s {tuned,unbroken}/model.safetensors || fail "a resumed run has other bits"

bad=(finetune "$FAMILIES/electra" --field text "${CLASSIFY[@]}" --output never)
refuses 'other records|24 records' "${bad[@]}" --input in.jsonl --checkpoint saved --resume --seed 1
printf 'text,label\na,yes\nb,\n' >gap.csv
refuses 'gap.csv:3.*no label' "${bad[@]}" --input gap.csv
printf 'text,label\na,yes\nb,maybe\n' >odd.csv
refuses "odd.csv:3.*'maybe'" "${bad[@]}" --input in.jsonl --eval odd.csv
refuses 'matches no variable' "${bad[@]}" --input in.jsonl --freeze nothing
refuses unbroken finetune "$FAMILIES/electra" "${COMMON[@]}" "${CLASSIFY[@]}" --output unbroken
[[ ! -e never ]] || fail "a refused job left an output"
