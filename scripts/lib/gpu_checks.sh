#!/usr/bin/env bash
# The GPU bundle's one script, which scripts/gpu-bundle copies to its top as `check`. It installs
# and builds nothing, goes on after a failure, and leaves a report. See docs/gpu.md.
#   check cuda|opencl [tests|speed] [--report FILE]
set -uo pipefail
readonly SECONDS_FOR_ALL=${KERF_CHECK_SECONDS:-450} SECONDS_FOR_PEERS=20
readonly KERNEL_TESTS=(gpu_{element,op,product,vprogram}_test)
# BERT-base in bf16 on an H100: the batch, and the most milliseconds that it may take.
readonly TARGETS=(1x128:1.0 32x128:2.0 64x512:14)

device='' only='' report=$PWD/gpu-report.txt
while (($#)); do
  case $1 in
    cuda | opencl) device=$1 ;;
    tests | speed) only=$1 ;;
    --report) report=$(realpath -m "${2-}") && shift ;;
    *) device='' && break ;;
  esac
  shift
done
if [[ -z $device ]]; then
  echo "usage: check cuda|opencl [tests|speed] [--report FILE]" >&2
  exit 2
fi
cd "$(dirname "$0")" || exit 2
source scripts/lib/report.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# NVIDIA's libraries come from the machine: from its toolkit, or else from Python's packages.
own_libraries=${LD_LIBRARY_PATH-}
nvidia=$(python3 -c 'import glob, nvidia
print(":".join(f for top in nvidia.__path__ for f in glob.glob(top + "/*/lib")))' 2>/dev/null)
export LD_LIBRARY_PATH=$PWD/lib${own_libraries:+:$own_libraries}:/usr/local/cuda/lib64${nvidia:+:$nvidia}
export PATH=$PWD/bin:$PATH:/usr/local/cuda/bin LC_NUMERIC=C XDG_CACHE_HOME=$work/cache
export OPAL_PKGDATADIR=$PWD/share/openmpi OMPI_MCA_mca_base_component_path=$PWD/lib/openmpi
export PMIX_MCA_mca_base_component_path=$PWD/lib/pmix OMPI_MCA_plm_rsh_agent=false
export OMPI_MCA_btl=self,vader OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export KERF_TEST_TARGET=$device KERF_TEST_SEEDS=${KERF_TEST_SEEDS:-12}

# Runs a command for no longer than is left of the whole time.
in_time() {
  local left=$((SECONDS_FOR_ALL - SECONDS)) status=124
  ((left <= 0)) || { timeout --kill-after 5 "$left" "$@" && return 0 || status=$?; }
  ((status != 124)) || echo "it ran out of time"
  ((status != 77)) || echo "it was skipped, which here is a failure"
  return "$status"
}

# The tests run side by side, since most of their time goes to compiling.
labels=()
start() { # LABEL COMMAND...
  local log=$work/check-${#labels[@]}
  labels+=("$1")
  while (($(jobs -rp | wc -l) >= $(nproc))); do wait -n; done
  { in_time "${@:2}" >"$log" 2>&1 && touch "$log.passed"; } &
}

outcome_of() { tail -n 60 "$1" && [[ -e $1.passed ]]; }

collect() {
  local i
  wait
  for i in "${!labels[@]}"; do check "${labels[i]}" outcome_of "$work/check-$i"; done
}

start_sanitized() { # TOOL PROGRAM
  start "$2 under $1" env -u KERF_TEST_SEEDS compute-sanitizer --tool "$1" --error-exitcode 1 \
    --report-api-errors no --target-processes application-only "bin/$2"
}

run_tests() {
  local program
  for program in "${KERNEL_TESTS[@]}" backends_{graphs,halves,device}_test; do start "$program" "bin/$program"; done
  start "whole models: alone, two ranks on a GPU, and a CPU beside a GPU" \
    bash tests/backends/models_test.sh bin/kerf
  start "three families, padded and packed, and fine-tuning" \
    bash scripts/lib/gpu_families.sh bin/kerf "$device" .
  if [[ $device == cuda ]] && command -v compute-sanitizer >/dev/null; then
    for program in "${KERNEL_TESTS[@]}" backends_{graphs,halves}_test; do start_sanitized memcheck "$program"; done
    for program in gpu_{product,vprogram}_test; do start_sanitized racecheck "$program"; done
  else
    skip compute-sanitizer "it needs CUDA's toolkit"
  fi
  collect
}

# A checkpoint without weights gets seeded ones.
time_bert() { # BATCH PRECISION FUNCTION
  in_time kerf bench "$work/bert" --device "$device" --precision "$2" --function "$3" --runs 50 \
    --input "input_ids=$1xi32" --input "attention_mask=$1xi32" --json | jq -e .median_ms
}

is_at_most() { jq -ne "$1 <= $2"; }

time_kerf() {
  local target batch precision whole alone precisions=(f32)
  [[ $device != cuda ]] || precisions+=(bf16)
  echo "BERT-base, in ms: to pooled vectors, where copies take next to nothing; to all hidden states"
  for target in "${TARGETS[@]}"; do
    batch=${target%:*}
    for precision in "${precisions[@]}"; do
      alone=$(time_bert "$batch" "$precision" embed) whole=$(time_bert "$batch" "$precision" main)
      printf '  %-7s %-5s %8.3f %8.3f\n' "$batch" "$precision" "${alone:-nan}" "${whole:-nan}"
      check "$batch in $precision runs" test "$alone" -a "$whole"
    done
    [[ $device == cuda && $gpu == *H[12]00* ]] || continue
    check "$batch in bf16 takes at most ${target#*:} ms" is_at_most "${alone:-infinite}" "${target#*:}"
  done
}

time_peers() {
  echo "The matmuls of 32x128 on bare cuBLAS, in ms: $(in_time kerf_bench_gpu_blas f32) in f32," \
    "$(in_time kerf_bench_gpu_blas bf16) in bf16"
  if ! python3 -c 'import torch, transformers, sentence_transformers' 2>/dev/null; then
    skip "the timings beside PyTorch" "python3 lacks torch, transformers or sentence-transformers"
    return 0
  fi
  # PyTorch must load its own libraries, and not the bundle's.
  in_time env LD_LIBRARY_PATH="$own_libraries" python3 bench/gpu_peer.py \
    --kerf-libraries "$LD_LIBRARY_PATH" --seconds $((SECONDS_FOR_ALL - SECONDS - SECONDS_FOR_PEERS)) \
    "${TARGETS[@]%:*}" 2>"$work/peer-errors"
  local status=$?
  [[ $status == [01] ]] || tail -n 30 "$work/peer-errors"
  check "kerf agrees with PyTorch, and meets its targets beside it" test "$status" == 0
}

run_all() {
  echo "kerf $(<version), $(date -u '+%F %R') UTC"
  gpu=$(kerf devices --device "$device" --json |
    jq -er "first(.devices[] | select(.backend == \"$device\")) | \"\(.model) (\(.driver))\"")
  check "a $device device is there: $gpu" test -n "$gpu"
  [[ -n $gpu ]] || finish
  [[ $only == speed ]] || run_tests
  if [[ $only != tests ]]; then
    mkdir "$work/bert"
    echo '{"model_type": "bert", "hidden_size": 768, "intermediate_size": 3072, "vocab_size": 30522,
      "num_attention_heads": 12, "num_hidden_layers": 12, "max_position_embeddings": 512,
      "type_vocab_size": 2, "hidden_act": "gelu", "layer_norm_eps": 1e-12}' >"$work/bert/config.json"
    time_kerf
    [[ $device != cuda ]] || time_peers
  fi
  echo "It took $SECONDS s."
  finish
}

run_all 2>&1 | tee "$report"
