# shellcheck shell=bash
# The small inputs that once failed, which lie beside the repository. Each function checks the right
# outcome that its folder's file `cmd` states, in a copy of that folder. Needs shared_sets.sh.

kerf() { "$FAULT_KERF" "$@"; }

refused() { # PATTERN COMMAND...
  local said status=0
  said=$("${@:2}" 2>&1) || status=$?
  echo "$said"
  ((status == 2)) && grep -Eq -- "$1" <<<"$said"
}

floats_of() { od -An -v -w4 -f -j $((10 + $(od -An -tu2 -j 8 -N 2 "$1"))) "$1"; }

agree() { # FILE FILE, each with a number on each line
  paste "$1" "$2" | awk 'NF != 2 { bad = 1 }
    { off = ($1 - $2) ^ 2; worst = off > worst ? off : worst; most = $2 ^ 2 > most ? $2 ^ 2 : most }
    END { exit bad || !NR || worst > 1e-8 * most }'
}

embeds_as_expected() {
  kerf embed model --input texts.txt --output got.npy &&
    agree <(floats_of got.npy) <(floats_of expected.npy)
}

fault_reranker_prompt() {
  agree <(kerf run model --text 'cat dog' --text-pair 'the cat sat' --text-pair 'river boat' --json |
    jq '.results[].labels[0].score') <(jq '.. | numbers' expected.json)
}

fault_jsonl_nan_refused() { [[ $(kerf embed m --input in.jsonl --field text | wc -l) == 1 ]]; }

fault_train_feeds_wrong_result() {
  local step=(--state params.w=2xf32=1 --input x=2xf32=3 --steps 3)
  refused 'params.w: result2' kerf train dict.mlir "${step[@]}" &&
    refused ' t: result2' kerf train counter.mlir "${step[@]}" --state t=f32=0 &&
    echo 'feedback: {params.w: result2}' >map.yaml &&
    kerf train dict.mlir "${step[@]}" --config map.yaml --output got.npy &&
    agree <(floats_of got.npy) <(printf '2.75\n2.75\n')
}

fault_rng_same_each_step() {
  kerf train rng.mlir --state 4xf32=0 --steps 3 --loss none --log log.jsonl &&
    jq -es 'map(.metrics[]) | flatten | unique | length == 12' log.jsonl
}

fault_rng_upper_bound() { kerf run model.mlir --json | jq -e '[.results[0].values] | flatten[0] < 2'; }

fault_winograd_outlier() {
  local size mesh
  for size in 1e6 fltmax; do
    for mesh in model=1 model=2; do
      kerf run conv.mlir --input arg0=x_$size.npy --weights arg1=w.npy --expect want_$size.npy \
        --mesh $mesh || return 1
    done
  done
}

fault_int8_unscaled_feature() {
  kerf run m.mlir --input arg0=x.npy --weights arg1=w.npy --precision int8 --expect want.npy \
    --tolerance 0.05
}

fault_output_overwrites_input() {
  local train=(train step.mlir --state w.safetensors --data d.safetensors --steps 3)
  echo '"a"' >z.jsonl
  cksum ./*.* m/* >sums
  # shellcheck disable=SC2094
  refused overwritten kerf "${train[@]}" --log d.safetensors &&
    refused overwritten kerf "${train[@]}" --output d.safetensors &&
    refused overwritten kerf run m --input input_ids=1x1xi64=5 --output m/model.safetensors &&
    refused overwritten kerf run step.mlir --input 4xf32=1 --input 2x4xf32=1 --trace step.mlir &&
    refused overwritten kerf embed m --text a --output m/model.safetensors &&
    refused overwritten kerf embed m --input - --format jsonl --output z.jsonl <z.jsonl &&
    cksum ./*.* m/* | cmp - sums
}

fault_empty_input_replaces_output() {
  kerf embed m --text a --output v.npy && cp v.npy before &&
    refused 'no texts' kerf embed m --input - --output v.npy --resume </dev/null && cmp v.npy before
}

fault_piped_jsonl_as_lines() { zcat d.jsonl.gz | refused --field kerf embed m --input -; }

fault_tsv_quote_merges_rows() {
  refused 'look like rows' kerf embed m --input in.tsv --field text &&
    [[ $(kerf embed m --input in.tsv --field text --quoting none | wc -l) == 4 ]]
}

fault_csv_title_as_header() {
  kerf embed m --input in.csv --field reviews >got && kerf embed m --input want.txt | cmp - got &&
    tail -n +2 in.csv | refused --field kerf embed m --input -
}

fault_other_weights_accepted() {
  local embed=("$FAULT_KERF" embed m --text 7)
  printf '7\n\377\n' | refused UTF-8 kerf embed h0/m --input - --output r.jsonl &&
    printf '7\n7\n' | refused 'another model' kerf embed h1/m --input - --output r.jsonl --resume &&
    refused disagree mpirun --mca orte_execute_quiet 1 --oversubscribe --bind-to none \
      -n 1 -wdir "$PWD/h0" "${embed[@]}" : -n 1 -wdir "$PWD/h1" "${embed[@]}" </dev/null
}

# Each of these two would take hours or minutes if its time were quadratic.
fault_cumsum_quadratic() {
  timeout 20 "$FAULT_KERF" run f32_1000000.mlir --input 1000000xf32=1 --json |
    jq -e '[.results[0].values] | flatten[0] == 1000000' &&
    kerf run i32_40000.mlir --input 40000xi32=1 --json | jq -e '[.results[0].values] | flatten[0] == 40000'
}

fault_loop_update_copies_table() {
  sed 's/8000/64000/g; s/7999/63999/g' set_8000.mlir >large.mlir &&
    timeout 20 "$FAULT_KERF" run large.mlir --input 64000x256xf32=1 --json |
    jq -e '[.results[0].values] | flatten[0] - 512 | fabs < 0.001'  # A sum in f32.
}

fault_plan_one_device() {
  local plan=(plan model --input 1x128xi64 --json)
  diff <(kerf "${plan[@]}" --devices 1 | jq .predicted_ms) <(kerf "${plan[@]}" --threads 1 | jq .predicted_ms)
}

fault_two_label_reranker() {
  local line scores
  coproc SERVER { exec "$FAULT_KERF" serve model --port 0 --json; }
  read -r line <&"${SERVER[0]}"
  scores=$(curl -qs --noproxy '*' -d @request.json "$(jq -r .url <<<"$line")/rerank") || true
  kill "$SERVER_PID"
  agree <(jq 'sort_by(.index)[].score' <<<"$scores") <(jq '.[]' expected.json)
}

fault_arith_divui() { kerf run model.mlir --input 1x4xf32=1,2,3,4 | grep -x 'result0: 2x2xf32=1,2,3,4'; }

fault_iree_byte_pattern() {
  kerf run model.mlir --input 3xi32=1,2,3 | grep -x 'result0: 3xi32=16843010,16843011,16843012'
}

fault_slurm_shells() { sh -ec "kerf() { \"\$0\" \"\$@\"; }; $(cat cmd)" "$FAULT_KERF"; }

fault_job_names() {
  local config
  for config in jobs tasks; do
    sed 's/{0..2}/0/' $config.yaml >small.yaml
    kerf plan "$FAULT_BERT" --devices 2 --config small.yaml --json | jq -e '
      [.layers[], .variables[]] | all(.ranks == [if .name | test("^emb|layer.0") then 0 else 1 end])' ||
      return 1
  done
}

fault_stuck_rank() {
  local said status=0
  said=$(timeout 15 mpirun --oversubscribe --bind-to none -n 2 "$FAULT_KERF" run model.mlir \
    --input 2xi64=0,-1 --input 2x4xf32=1 --stall-timeout 1 2>&1) || status=$?
  ((status == 3)) && grep 'rank 1 .* is alive but stuck' <<<"$said"
}

runs_as_expected() { kerf run model.mlir --input in.npz --expect expected.npz; }

in_copy_of_fault() ( # FOLDER FUNCTION
  FAULT_KERF=$(realpath "$KERF") FAULT_BERT=$(realpath examples/bert-tiny)
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cp -rL --no-preserve=mode "$SHARED/faults/$1/." "$work" && cd "$work" && "$2"
)

check_faults() {
  local name
  for name in added-tokens-beside-json left-truncation prefix-space processing-kwargs \
    config-infinity custom-architecture; do
    check "fault $name" in_copy_of_fault $name embeds_as_expected
  done
  for name in tf-size-argument tf-fake-quant tf-xla-ops; do
    check "fault $name" in_copy_of_fault $name runs_as_expected
  done
  for name in $(compgen -A function fault_ | sed 's/^fault_//'); do
    check "fault ${name//_/-}" in_copy_of_fault "${name//_/-}" "fault_$name"
  done
}
