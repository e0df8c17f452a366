#!/usr/bin/env bash
# A text job on CUDA's double: packed batches, two in flight, and libraries that are wrong.
# Arguments: kerf, and the folder of the double.
DOUBLE=$(realpath "$2")
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../launch/cli.sh"
# shellcheck source=tests/launch/text.sh
source "$ROOT/tests/launch/text.sh"
need jq
export POCL_MAX_PTHREAD_COUNT=1 POCL_MAX_WORK_GROUP_SIZE=256
PATIENCE=900
if ! "$KERF" devices --device opencl >out 2>err; then
  echo "skipped: $(<err)"
  exit 77
fi
make_embedder model
make_texts 40 >texts
kerf 0 embed model --input texts --output cpu.jsonl

export LD_LIBRARY_PATH=$DOUBLE
unset CUDA_HOME CUDA_VISIBLE_DEVICES
embed=(embed model --input texts --device cuda --precision f16 --batch-tokens 64)
kerf 0 "${embed[@]}"
! grep note: err || fail "it left work to the host or to plain kernels"
jq -es --slurpfile want cpu.jsonl '[[.[].embedding[]], [$want[].embedding[]]] | transpose |
  length > 40 and all(.[0] - .[1] | fabs < 0.01)' out >/dev/null || fail "other vectors"

for library in cublas:"cuBLAS's matmul" cublasLt:"cuBLASLt's dense layer" cudnn:"cuDNN's attention"; do
  KERF_DOUBLE_WRONG=${library%:*} kerf 3 "${embed[@]}"
  says_once "error: ${library#*:} in f16 fails kerf's test on cuda device 0"
  prints_only ''
done

# In a long job nearly every batch is a graph, whose copies have queues of their own.
make_texts 400 >texts
for call in 'cuGraphLaunch 30' 'cuStreamWaitEvent 60'; do
  KERF_DOUBLE_DRY=1 XDG_CACHE_HOME=$WORK/dry KERF_DOUBLE_FAIL=$call kerf 3 "${embed[@]}"
  says_once "error: ${call% *} failed"
done
