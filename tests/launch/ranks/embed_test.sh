#!/usr/bin/env bash
# kerf embed under mpirun.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
# shellcheck source=tests/launch/text.sh
source "$ROOT/tests/launch/text.sh"
need mpirun
need jq
make_embedder model
make_texts 300 >texts
embed=(embed model --input texts)
kerf 0 "${embed[@]}" --output alone.jsonl

RANKS=3
kerf 0 "${embed[@]}" --output three.jsonl --batch-tokens 64 --json
json_holds '.replicas == 3'
same_bytes alone.jsonl three.jsonl
launch -n 2 "$KERF" embed model --input - <texts >out 2>err || fail "standard input"
same_bytes alone.jsonl out

# A mesh has its own rounding, and keeps to it.
RANKS=4
kerf 0 "${embed[@]}" --mesh data=2,model=2 --output four.jsonl --json
json_holds '.replicas == 2'
close_vectors alone.jsonl four.jsonl
RANKS=2
kerf 0 "${embed[@]}" --mesh model=2 --batch-tokens 100 --output two.jsonl
same_bytes four.jsonl two.jsonl
for axis in stage sequence; do
  kerf 0 "${embed[@]}" --mesh "$axis=2" --output "$axis.jsonl"
  close_vectors alone.jsonl "$axis.jsonl"
done

refuses 'cannot share evenly' "${embed[@]}" --mesh data=3
printf 'a\n\xff\n' >bad
refuses '^bad:2: ' embed model --input bad
make_embedder elsewhere/model
jq '.hidden_act = "relu" | .layer_norm_eps = 0.1' model/config.json >elsewhere/model/config.json
exits 2 launch -n 1 "$KERF" "${embed[@]}" : -n 1 --wdir elsewhere "$KERF" "${embed[@]}"
says_once 'error: the ranks disagree on the model: rank 1'

# Rank 0 is stopped halfway. The job ends, and one rank finishes it.
mkfifo pipe
slow=("$KERF" embed model --input pipe --output lost.jsonl --timeout 8)
# shellcheck disable=SC2016
launch -n 1 bash -c 'echo $$ >pid; exec "$@"' - "${slow[@]}" : -n 1 "${slow[@]}" >out 2>err </dev/null &
exec {writer}>pipe
head -n 100 texts >&"$writer"
eventually has_saved lost.jsonl 100
kill -STOP "$(<pid)"
ends_with_status 3 $!
says 'error: .*rank 0.* silent'
RANKS=1
kerf 0 "${embed[@]}" --output lost.jsonl --resume
says 'resuming after'
same_bytes alone.jsonl lost.jsonl
