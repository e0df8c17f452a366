#!/usr/bin/env bash
# kerf train on several ranks: meshes, sharded state, and checkpoints that change their mesh.
# shellcheck source=tests/launch/train.sh
source "$(dirname "$0")/../train.sh"
need mpirun

run=("${MLP[@]}" "${FIRST_STATE[@]}" --shuffle 1)
kerf 0 "${run[@]}" --steps 12 --reference --output want.safetensors

# One run, handed from mesh to mesh.
run+=(--checkpoint saved --resume)
RANKS=4 kerf 0 "${run[@]}" --steps 2 --mesh data=4 --shard-state --json
json_holds '([.ranks[].state_bytes] | max) <= 0.3 * .state_bytes'
RANKS=3 kerf 0 "${run[@]}" --steps 4 --mesh model=3
RANKS=2 kerf 0 "${run[@]}" --steps 6 --mesh data=2,model=2 --shard-state --transport mpi
RANKS=2 kerf 0 "${run[@]}" --steps 8 --mesh stage=2
cat >placed.yaml <<'EOF'
place:
  - {match: "*.w1", device: "/task:0/device:CPU:0"}
  - {match: "*.w2", device: "/task:1/device:CPU:0"}
EOF
RANKS=2 kerf 0 "${run[@]}" --steps 10 --config placed.yaml --output placed.safetensors
RANKS=2 kerf 0 "${run[@]}" --steps 10 --shard-state --output sharded.safetensors
same_bits placed.safetensors sharded.safetensors
cp -r saved damaged
kerf 0 "${run[@]}" --steps 12 --expect want.safetensors --tolerance 1e-5

rm damaged/step-00000010/rank-1.safetensors
RANKS=2 refuses 'rank-1.safetensors: error: is missing' "${MLP[@]}" --steps 12 --checkpoint damaged --resume

# Ranks that do not see the same files say so.
mkdir elsewhere
run=("$KERF" "${MLP[@]}" "${FIRST_STATE[@]}" --steps 1)
exits 2 launch -n 1 "${run[@]}" : -n 1 -wdir "$PWD/elsewhere" "${run[@]}"
says 'the data on rank 1: .* shared file system'
exits 2 launch -n 1 "${run[@]}" --checkpoint new : -n 1 -wdir "$PWD/elsewhere" "${run[@]}" --checkpoint new
says 'the checkpoints on rank 1: .* shared file system'

# A signal to one rank stops them all at one step.
launch -n 1 "${run[@]}" --steps 100000000 --mesh data=2 --log log --checkpoint warned --json : \
  -n 1 bash -c 'echo $$ >pid; exec "$@"' - "${run[@]}" --steps 100000000 --mesh data=2 \
  --checkpoint warned >out 2>err </dev/null &
await_a_step 0
kill -USR1 "$(<pid)"
wait $! || fail "SIGUSR1 gave status $?"
json_holds ".stopped_by == \"SIGUSR1\" and .step == $(wc -l <log)"
[[ -f $(jq -r .checkpoint out)/rank-1.safetensors ]] || fail "rank 1 did not save"
