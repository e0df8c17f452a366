#!/usr/bin/env bash
# Whole models on the GPUs of KERF_TEST_TARGET, by default OpenCL's: alone, and mixed with a CPU.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../launch/cli.sh"
need jq
need mpirun
DEVICE=${KERF_TEST_TARGET:-opencl}
export POCL_DEVICES='pthread pthread' POCL_MAX_PTHREAD_COUNT=1 POCL_MAX_WORK_GROUP_SIZE=256
PATIENCE=900 # PoCL takes seconds to compile what a GPU's driver does in a blink.
if ! "$KERF" devices --device "$DEVICE" >out 2>err; then
  echo "skipped: $(<err)"
  exit 77
fi
ANYWHERE=("$BERT" --input "$BERT_INPUTS" --expect "$BERT_ANSWER" --tolerance 1e-4)
CHECKED=("${ANYWHERE[@]}" --device "$DEVICE")

kerf 0 run "${CHECKED[@]}"
# Three inputs of 4x24xi64 go up, and 4x24x64xf32 come down. The embeddings take six launches.
kerf 0 bench "${CHECKED[@]}" --runs 1 --json
json_holds ".ranks[0].device == \"$DEVICE\""
json_holds '.ranks[0] | .uploaded_bytes == 3 * 96 * 8 and .downloaded_bytes == 96 * 64 * 4
  and .gpu_launches <= 6 + 2 * 10'

# The embeddings on a CPU, and a layer on the GPU of each of two ranks.
PLACED=$ROOT/examples/placement/cpu-and-gpus.yaml
RANKS=2 kerf 0 plan "$BERT" --device "$DEVICE" --config "$PLACED" --json
json_holds '[.ranks[] | select(.weight_bytes > 0) | .device[22:]] | sort
  == ["task:0/device:CPU:0", "task:0/device:GPU:0", "task:1/device:GPU:0"]'
RANKS=2 kerf 0 run "${CHECKED[@]}" --config "$PLACED"

# One model split between a rank that computes on its CPU and one that computes on a GPU.
exits 0 launch -n 1 "$KERF" run "${ANYWHERE[@]}" --mesh model=2 --device cpu : \
  -n 1 "$KERF" run "${CHECKED[@]}" --mesh model=2

# Two ranks share one GPU.
CUDA_VISIBLE_DEVICES=0 RANKS=2 kerf 0 run "${CHECKED[@]}" --mesh model=2

# A layer takes seven launches in 16 bits, and on CUDA one more for what cuDNN leaves of its mask.
kerf 0 bench "$BERT" --input "$BERT_INPUTS" --expect "$BERT_ANSWER" --device "$DEVICE" \
  --precision bf16 --tolerance 2e-2 --runs 1 --json
json_holds ".ranks[0].gpu_launches <= $([[ $DEVICE == cuda ]] && echo '7 + 2 * 8' || echo '6 + 2 * 7')"

# The third run finds the state that the others left on the device.
kerf 0 bench "$ROOT/tests/backends/host_steps.mlir" --device "$DEVICE" --runs 1 --output state.npy
says_once 'sort has no GPU kernel'
echo 'func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> { return %x : tensor<3xf32> }' >echo.mlir
kerf 0 run echo.mlir --input state.npy
prints '10.*11.*12'

# GELU multiplies its argument by 1 + tanh, so tanh must reach -1 exactly.
echo 'func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %t = stablehlo.tanh %x : tensor<3xf32>
  return %t : tensor<3xf32> }' >tanh.mlir
kerf 0 run tanh.mlir --input 3xf32=-inf,-1e13,20 --device "$DEVICE"
prints_only 'result0: 3xf32=-1,-1,1'
