#!/usr/bin/env bash
# TensorFlow's launches, as the program runs them on one rank and on two.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../../../launch/cli.sh"
need mpirun

examples=$ROOT/examples/tensorflow
step=$examples/convolution_step
inputs=(--input 'arg0=1x4xf32=1,2,3,4' --input 'arg1=2x2xf32=1,2,3,4' --input 'arg2=2x2xf32=5,6,7,8')
sed 's|"/device:|"/job:localhost/replica:0/task:0/device:|' "$examples/two_cores.mlir" >full.mlir
sed 's|tf.MatMul|tf.AddV2|' full.mlir >broken.mlir

for RANKS in 1 2; do
  for model in "$examples/two_cores.mlir" full.mlir; do
    kerf 0 run "$model" "${inputs[@]}"
    prints_only $'result0: 1x2xf32=50,60\narg1: 2x2xf32=2,4,6,8\narg2: 2x2xf32=10,12,14,16'
  done
  kerf 0 run "$step.mlir" --input "${step}_inputs.safetensors" \
    --expect "${step}_expected.safetensors" --tolerance 1e-5
  kerf 0 run "$examples/partitioned.mlir" --input 1x2xf32=1,2 --input 2x1xf32=3,4 --input 2x1xf32=5,6
  prints_only $'result0: f32=28\narg1: 2x1xf32=6,8\narg2: 2x1xf32=10,12'
  refuses 'while compiling the TPU program' run broken.mlir "${inputs[@]}"
done
kerf 0 check "$ROOT"/tests/formats/mlir/tf/programs/*.mlir
kerf 1 run "$ROOT/tests/formats/mlir/tf/data/ops.mlir" --function control --input 3xf32=1 --input i32=0
says '"tf.Assert"'
kerf 0 check --mesh model=2 "$ROOT/tests/formats/mlir/programs/quantized.mlir"

# A variable takes its first value by its shared name, and a sharding outside any cluster is over
# the model's own mesh.
cat >named.mlir <<'EOF'
!m = tensor<2x2xf32>
func.func @main(%x: !m) -> !m {
  %h = "tf.VarHandleOp"() {shared_name = "dense/kernel"} : () -> tensor<!tf_type.resource>
  %w = "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource>) -> !m
  %rows = "tf.XlaSharding"(%w) {sharding = "\08\03\1A\02\02\01\22\02\00\01"} : (!m) -> !m
  %y = "tf.MatMul"(%x, %rows) : (!m, !m) -> !m
  return %y : !m
}
EOF
kerf 0 run named.mlir --input 2x2xf32=1 --input dense/kernel=2x2xf32=1,2,3,4
prints '^result0: 2x2xf32=4,6,4,6$'
refuses "no first value .* 'dense/kernel'" run named.mlir --input 2x2xf32=1

# Only the sums cross between the cores: the variables' tiles stay where they are.
need jq
RANKS=1
for model in "$examples/two_cores.mlir" "$examples/partitioned.mlir" "$ROOT/tests/formats/mlir/tf/data/replicated.mlir"; do
  kerf 0 plan "$model" --devices 2 --json
  json_holds '[.collectives[].kind] == ["all_reduce"]'
done
kerf 0 plan named.mlir --devices 2 --json
json_holds '.variables[0].shard == ["axis0", null]'

# Weights that the model only reads are prepared once, and are still listed after the results.
cat >squares.mlir <<'EOF'
!m = tensor<2x2xf32>
func.func @main(%x: !m, %h: tensor<!tf_type.resource>) -> !m {
  %w = "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource>) -> !m
  %squares = "tf.Mul"(%w, %w) : (!m, !m) -> !m
  %y = "tf.MatMul"(%x, %squares) : (!m, !m) -> !m
  return %y : !m
}
EOF
kerf 0 run squares.mlir --input 2x2xf32=1,2,3,4 --input 2x2xf32=1,0,0,1 --output w.npy
for RANKS in 2 1; do
  for mode in --threads=1 --reference; do
    kerf 0 run squares.mlir --input 2x2xf32=1 --weights arg1=w.npy "$mode"
    prints_only $'result0: 2x2xf32=10,20,10,20\narg1: 2x2xf32=1,2,3,4'
  done
done
kerf 0 bench squares.mlir --input 2x2xf32=1 --weights arg1=w.npy --profile --json
json_holds '[.profile.kernels[].kernel] == ["matmul"]'
