# shellcheck shell=bash
# Running the corpus and the exported cases, which lie beside the repository. Needs setup.sh and
# report.sh.

SHARED=${KERF_SHARED:-../shared}

has_shared_sets() { [[ -f $SHARED/corpus/TIERS.tsv && -d $SHARED/cases ]]; }

# With SAMPLE=I/N it passes on only every Nth line, from line I on.
sample() { awk -v at="${SAMPLE:-0/1}" 'BEGIN { split(at, s, "/") } (NR - 1) % s[2] == s[1]'; }

tier_rows() { # TIER
  awk -F '\t' -v tier="$1" -v at="$SHARED/corpus/" \
    '$2 == tier { print $3 "\t" at $1 }' "$SHARED/corpus/TIERS.tsv" |
    sample
}

# Checks a tier's files, each at its own tolerance. ALLOWED matches the verdicts that count as
# passes. A file that gets no verdict, as after a crash, has failed.
check_tier() { # TIER ALLOWED RANKS [KERF_OPTION...]
  local tier=$1 allowed=$2 ranks=$3 tolerance files output good=0 total=0 count
  for tolerance in $(tier_rows "$tier" | cut -f 1 | sort -u); do
    mapfile -t files < <(tier_rows "$tier" | awk -F '\t' -v t="$tolerance" '$1 == t { print $2 }')
    output=$(kerf_on "$ranks" check --tolerance "$tolerance" "${@:4}" "${files[@]}" 2>&1) || true
    count=$(grep -cE "^($allowed) " <<<"$output") || true
    ((count == ${#files[@]})) || grep -vE "^($allowed) " <<<"$output" | tail -n 40 || true
    good=$((good + count)) total=$((total + ${#files[@]}))
  done
  tally "corpus tier $tier on $ranks rank(s)${4:+ with ${*:4}}" "$good" $((total - good)) 0
}

# Holds a model to the answers in FOLDER, which has model.mlir, inputs.safetensors,
# expected.safetensors and perhaps weights.safetensors.
run_folder() { # FOLDER TOLERANCE RANKS [KERF_OPTION...]
  local weights=()
  [[ ! -f $1/weights.safetensors ]] || weights=(--weights "$1/weights.safetensors")
  kerf_on "$3" run "$1/model.mlir" "${weights[@]}" --input "$1/inputs.safetensors" \
    --expect "$1/expected.safetensors" --tolerance "$2" "${@:4}"
}

case_field() { # NAME FIELD
  sed -n "s/^ \"$2\": \"\{0,1\}\([^\",]*\).*/\1/p" "$SHARED/cases/$1/case.json"
}

check_case() { # NAME RANKS [KERF_OPTION...]
  check "case $1 on $2 rank(s)${3:+ with ${*:3}}" \
    run_folder "$SHARED/cases/$1" "$(case_field "$1" tolerance)" "${@:2}"
}

single_cases() {
  local folder name
  for folder in "$SHARED"/cases/*/; do
    name=$(basename "$folder")
    [[ $(case_field "$name" needs) != single ]] || echo "$name"
  done
}

check_single_cases() {
  local name
  for name in $(single_cases); do check_case "$name" 1; done
}

# Sums bytes times count over the collectives in the JSON on standard input.
bytes_moved() {
  tr -d ' \n' | grep -oE 'collectives":\[[^]]*' | grep -oE '"bytes":[0-9]+,"count":[0-9]+' |
    awk -F '[:,]' '{ total += $2 * $4 } END { print total + 0 }'
}

moves_no_more_than_xla() { # NAME RANKS
  local folder=$SHARED/cases/$1 plan ours theirs
  plan=$(kerf_on 1 plan "$folder/model.mlir" --devices "$2" --json) || return 1
  ours=$(bytes_moved <<<"$plan") theirs=$(bytes_moved <"$folder/case.json")
  echo "kerf moves $ours bytes, and XLA $theirs"
  ((ours > 0 && ours <= theirs))
}

check_annotated_cases() {
  local folder name ranks
  for folder in "$SHARED"/cases/*/; do
    name=$(basename "$folder") ranks=$(case_field "$name" ranks)
    ((ranks > 1)) || continue
    check_case "$name" 1
    check_case "$name" "$ranks"
    check "case $name moves no more than XLA" moves_no_more_than_xla "$name" "$ranks"
  done
}

# One step of each training case, on its own mesh or the planner's, and on some of kerf's own.
# shellcheck disable=SC2120
check_training_cases() { # [KERF_OPTION...]
  local folder name ranks work step
  build build split_case || die "the build failed"
  work=$(mktemp -d)
  for folder in "$SHARED"/cases/*/; do
    name=$(basename "$folder")
    [[ $(case_field "$name" needs) == train ]] || continue
    build/tests/launch/split_case "$folder/inputs.safetensors" "$(case_field "$name" state)" \
      "$work/state.safetensors" "$work/data.safetensors"
    step=(train "$folder/model.mlir" --state "$work/state.safetensors" --steps 1
      --data "$work/data.safetensors" --expect "$folder/expected.safetensors"
      --tolerance "$(case_field "$name" tolerance)" "$@")
    for ranks in 1 2 4; do check "case $name on $ranks rank(s)" kerf_on "$ranks" "${step[@]}"; done
    [[ $(case_field "$name" ranks) != 1 ]] ||
      check "case $name with its state sharded" \
        kerf_on 2 "${step[@]}" --mesh data=2,model=2 --shard-state
  done
  rm -r "$work"
}
