#!/usr/bin/env bash
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
need mpirun
RANKS=2
# shellcheck source=tests/launch/bad_input.sh
source "$ROOT/tests/launch/bad_input.sh"

rejects 'mesh.* 2 ranks' "$BERT" "${ids[@]}" --mesh model=3
refuses 'unknown option' run "$BERT" --nonsense

# Ranks that were given different things.
dense=("$KERF" run "$DENSE" --input x=1x2xf32=1 --weights w=2x2xf32=1)
exits 2 launch -n 1 "${dense[@]}" --weights b=2xf32=1 : -n 1 "${dense[@]}" --weights b=2xf32=2
says_once 'error: the ranks disagree on the weights'
exits 2 launch -n 1 "$KERF" inspect "$DENSE" : -n 1 "$KERF" inspect absent.mlir
says_once 'error: '
says 'rank 1'
