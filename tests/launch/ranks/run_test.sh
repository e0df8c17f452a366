#!/usr/bin/env bash
# The commands under mpirun.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
need mpirun

bert=("$BERT" --input "$BERT_INPUTS" --expect "$BERT_ANSWER")
RANKS=3
kerf 0 run "${bert[@]}"
kerf 0 run "${bert[@]}" --reference
RANKS=2
kerf 0 run "${bert[@]}" --mesh data=2,model=2 --transport mpi
kerf 0 run "$DENSE" "${DENSE_WEIGHTS[@]}" --input 1x2xf32=1 --output y.npy
prints_only 'result0 (y): 1x2xf32'
kerf 1 run "$DENSE" "${DENSE_WEIGHTS[@]}" --input 1x2xf32=2 --expect y.npy
says_once 'error: '
kerf 0 run "$COUNTER" --input 2xf32=1 --input total=2xf32=5,6
prints_only $'result0: 2xf32=6,7\ntotal: 2xf32=6,7'
kerf 0 --version
[[ $(wc -l <out) == 1 ]] || fail "each rank printed"

# Only rank 0 needs the inputs.
mkdir elsewhere
dense=("$KERF" run "$DENSE" "${DENSE_WEIGHTS[@]}" --input x=y.npy)
exits 0 launch -n 1 "${dense[@]}" : -n 1 --wdir elsewhere "${dense[@]}"
prints_only 'result0 (y): 1x2xf32=102,152'

write_check good.mlir 3.0
write_check bad.mlir 4.0
kerf 2 check bad.mlir absent.mlir good.mlir
prints_only $'FAIL bad.mlir\nERROR absent.mlir\nPASS good.mlir'
says_once '^bad.mlir:5:'

# Rank 1 stops itself in the middle of the runs.
echo before >old.npz
endless=("$KERF" bench "$BERT" --input 1x8xi64 --runs 1000000 --timeout 1 --output old.npz)
# shellcheck disable=SC2016
exits 3 launch -n 1 "${endless[@]}" : -n 1 bash -c '(sleep 2; kill -STOP $$) & exec "$@"' - "${endless[@]}"
says_once 'error: .*rank 1'
[[ $(<old.npz) == before ]] || fail "the output changed"

need jq
HWLOC_SYNTHETIC='pack:1 core:5 pu:2' kerf 0 devices --json
json_holds '[.devices[].name] == [range(2) | "/job:worker/replica:0/task:\(.)/device:CPU:0"]
  and ([.devices[].threads] | add) <= 5'
kerf 0 bench "$BERT" --mesh model=2 --input 2x16xi64 --runs 3 --json --trace trace.json
json_holds '[.ranks[].rank] == [0, 1] and all(.ranks[]; .sent_bytes > 0 and .compute_ms > 0)'
json_holds '.traceEvents | [.[] | select(.ph == "X" and .name == "matmul") | .pid] | unique == [0, 1]' trace.json
json_holds '.traceEvents | any(.name == "all_reduce") and all(.ph == "M" or .ts > 0)' trace.json
