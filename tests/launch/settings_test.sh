#!/usr/bin/env bash
# A checkpoint's settings are applied, or refused by name. It replays the cases that
# bench/settings.py has recorded with sentence-transformers' answers.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/cli.sh"
need jq
DATA=$ROOT/tests/formats/data
mapfile -t TEXTS <"$DATA/settings/texts.txt"

edit() { # FILE JSON
  local path=model/$1
  mkdir -p "${path%/*}"
  [[ $2 == \{* && -e $path ]] || rm -f "$path"
  [[ $2 != null ]] || return 0
  [[ -e $path ]] || echo null >"$path"
  jq --argjson edit "$2" '. + $edit' "$path" >edited
  mv edited "$path"
}

for cases in "$DATA"/settings/*.jsonl; do
  name=$(basename "$cases" .jsonl)
  ln -sfn "$DATA/text/$name" base
  while read -r line; do
    echo "$line" >case.json
    rm -rf model
    cp -rL base model
    [[ $line != *adapter_config* ]] || cp "$DATA/settings/$name"/* model
    while IFS=$'\t' read -r file json; do edit "$file" "$json"; done \
      < <(jq -r '.edits[] | to_entries[] | "\(.key)\t\(.value | tojson)"' case.json)
    words=(embed model "--text=${TEXTS[1]}" "--text=${TEXTS[2]}")
    [[ $line != *'"reranks":true'* ]] ||
      words=(run model --json "--text=${TEXTS[0]}" "--text-pair=${TEXTS[1]}" "--text-pair=${TEXTS[2]}")
    if [[ $line == *'"refusal"'* ]]; then
      refuses "$(jq -r .refusal case.json)" "${words[@]}" --threads 1
      continue
    fi
    kerf 0 "${words[@]}" --threads 1
    jq -es --slurpfile case case.json '$case[0].want as $want | ($want | map(fabs) | max) as $most
      | [.[] | (.embedding[]?, .results[]?.labels[0].score)] | length == ($want | length) and
        ([., $want] | transpose | all(.[0] - .[1] | fabs <= 1e-4 * $most))' out >/dev/null ||
      fail "$name, $(jq .name case.json): not $(jq -c .want case.json)"
  done <"$cases"
done
