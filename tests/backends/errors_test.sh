#!/usr/bin/env bash
# Finding, naming and planning for GPUs, and their failures, in dry runs on CUDA's double.
# Arguments: kerf, and the folder of the double.
DOUBLE=$(realpath "$2")
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../launch/cli.sh"
need jq
need mpirun
RUN=(run "$BERT" --input "$BERT_INPUTS")

fails() { # PATTERN ARGUMENT...
  kerf 3 "${@:2}" --output result.safetensors
  says_once 'error: '
  says "$1"
  prints_only ''
  [[ ! -e result.safetensors ]] || fail "it wrote a result"
}

# Asking for a GPU that is not there never gives a CPU.
mkdir no-vendors
for RANKS in 1 2; do
  OCL_ICD_VENDORS=$WORK/no-vendors OCL_ICD_FILENAMES='' fails OpenCL "${RUN[@]}" --device opencl
done
RANKS=1
CUDA_VISIBLE_DEVICES='' fails 'CUDA driver' "${RUN[@]}" --device cuda

export LD_LIBRARY_PATH=$DOUBLE KERF_DOUBLE_DRY=1
unset CUDA_VISIBLE_DEVICES CUDA_HOME
CUDA_VISIBLE_DEVICES=-1 fails "no GPU with CUDA_VISIBLE_DEVICES='-1'" "${RUN[@]}" --device cuda
KERF_DOUBLE_VERSION=90000 fails 'cannot load .*NVRTC.*libnvrtc.so.90' "${RUN[@]}" --device cuda
KERF_DOUBLE_VERSION=95000 kerf 0 "${RUN[@]}" --device cuda
says_once 'cuBLAS is not installed'
kerf 0 "${RUN[@]}" --device cuda --precision int8
says_once 'GPUs keep to f32'
kerf 0 "${RUN[@]}" --device cpu --precision f16
says_once 'CPUs keep to f32'
KERF_DOUBLE_DECLINE=1 kerf 0 "${RUN[@]}" --device cuda --precision f16
says_once 'cuBLASLt has no algorithm'
kerf 0 "${RUN[@]}" --device cuda --reference
says_once 'the reference runs on the CPU'

# CUDA_HOME wins over a newer toolkit, and a toolkit that has dropped the GPU is passed over.
CUDA_HOME=$DOUBLE/old XDG_CACHE_HOME=$WORK/old kerf 0 "${RUN[@]}" --device cuda
says_once 'cuBLAS is not installed'
export KERF_DOUBLE_SM=70
fails 'NVRTC 99.0 cannot compile for sm_70' "${RUN[@]}" --device cuda
LD_LIBRARY_PATH=$DOUBLE:$DOUBLE/old/lib kerf 0 "${RUN[@]}" --device cuda
unset KERF_DOUBLE_SM

# The planner knows that the tensor cores are many times faster.
predicted() { # PRECISION
  kerf 0 plan product.mlir --device cuda --precision "$1" --devices 1 --json
  jq .predicted_ms out
}
square='tensor<8192x8192xf32>'
echo "func.func @main(%a: $square, %b: $square) -> $square {
  %c = stablehlo.dot %a, %b : ($square, $square) -> $square
  return %c : $square }" >product.mlir
json_holds ". > 5 * $(predicted bf16)" <(predicted f32)

# One rank fails, and the job ends with its error.
on_rank_1() { # FAILURE PATTERN
  local command=("$KERF" "${RUN[@]}" --device cuda --mesh model=2)
  exits 3 launch -n 1 "${command[@]}" : \
    -n 1 env KERF_DOUBLE_FAIL="$1" XDG_CACHE_HOME="$WORK/own" "${command[@]}"
  says_once '^error: '
  says "$2"
  says 'rank 1'
}
on_rank_1 'nvrtcCompileProgram 1' 'kerf.cu\(2\): error: as the test asked'
on_rank_1 'cuMemAlloc 3' 'cuda device 1 \(Double 1\) is out of memory for [0-9]+ bytes of weights'
on_rank_1 'cuLaunchKernel 9' 'cuLaunchKernel failed'

# Ranks race to fill the cache, and a later job compiles nothing.
rm -rf "$XDG_CACHE_HOME"
RANKS=4 kerf 0 "${RUN[@]}" --device cuda --mesh data=4
[[ -z $(find "$XDG_CACHE_HOME" -name '*.tmp') ]] || fail "it left a temporary file"
KERF_DOUBLE_FAIL='nvrtcCompileProgram 1' RANKS=4 kerf 0 "${RUN[@]}" --device cuda --mesh data=4

gpus_are() { json_holds "[.devices[] | select(.backend == \"cuda\") | \"\(.name[22:]) \(.model)\"] == $1"; }
kerf 0 devices
prints 'task:0/device:GPU:1 +Double 1 +1.0 GiB +CUDA 99.0, sm_90 +0000:3C:00.0'
kerf 0 devices --device cpu --json
gpus_are '[]'
RANKS=3 kerf 0 devices --device cuda --json
gpus_are '["task:0/device:GPU:0 Double 0", "task:1/device:GPU:0 Double 1", "task:2/device:GPU:0 Double 0"]'
KERF_DOUBLE_MIG=1 RANKS=2 kerf 0 devices --device cuda --json
gpus_are '["task:0/device:GPU:0 Double 0", "task:1/device:GPU:0 Double 1"]'
CUDA_VISIBLE_DEVICES=1 kerf 0 devices --device cuda --json
gpus_are '["task:0/device:GPU:0 Double 1"]'

# A named GPU is used without --device, and one that is missing is never passed over in silence.
plan_is() { json_holds "[.ranks[] | select(.weight_bytes > 0) | .device[22:]] == $1"; }
echo 'place: [{match: "encoder.*", device: /gpu:1}]' >second.yaml
kerf 0 plan "$BERT" --config second.yaml --devices 1 --json
plan_is '["task:0/device:CPU:0", "task:0/device:GPU:1"]'
kerf 0 bench "$BERT" --config second.yaml --runs 1 --json
json_holds '.ranks[0].gpu_launches > 0'
kerf 0 plan "$BERT" --config second.yaml --devices 1 --device cpu
says_once "no device '/gpu:1'.*run on CPUs"
echo 'strict: true' >>second.yaml
CUDA_VISIBLE_DEVICES=0 refuses "no device '/gpu:1'" "${RUN[@]}" --config second.yaml --device cuda
kerf 0 plan "$BERT" --mesh model=2 --devices 1 --device cuda --json
plan_is '["task:0/device:GPU:0", "task:0/device:GPU:1"]'
json_holds '.fallbacks == []'
kerf 0 plan "$ROOT/tests/backends/host_steps.mlir" --device cuda --json
json_holds '[.fallbacks[] | [.op, .runs_on]] == [["sort", "host"]]'
