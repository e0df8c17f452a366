#!/usr/bin/env bash
# kerf embed goes on when a replica is lost.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
# shellcheck source=tests/launch/text.sh
source "$ROOT/tests/launch/text.sh"
need mpirun
make_embedder model
make_texts 2000 >texts
kerf 0 embed model --input texts --output alone.jsonl
use_kerf_mpirun
mkfifo pipe

start() { # ARGUMENT...; on three ranks, with their process ids in pid.RANK.
  last_command=$*
  # shellcheck disable=SC2016
  launch -n 3 bash -c 'echo $$ >"pid.$OMPI_COMM_WORLD_RANK"; exec "$@"' - \
    "$KERF" embed model --timeout 4 "$@" >out 2>err </dev/null &
  job=$!
}

is_gone() { [[ ! -e /proc/$1/fd/0 ]]; }

for signal in KILL STOP; do
  start --input pipe --output "$signal.jsonl"
  exec {writer}>pipe
  head -n 100 texts >&"$writer"
  eventually has_saved "$signal.jsonl" 100
  kill -"$signal" "$(<pid.1)"
  tail -n +101 texts >&"$writer"
  eventually grep -q 'rank 1 on .* is lost.* 2 of 3 replicas' err
  # A rank that wakes up too late leaves, and takes no other with it.
  [[ $signal == KILL ]] || kill -CONT "$(<pid.1)"
  eventually is_gone "$(<pid.1)"
  exec {writer}>&-
  ends_with_status 0 "$job"
  same_bytes alone.jsonl "$signal.jsonl"
done

# Each rank that is stopped may hold a part, with its lock.
has_a_part() { compgen -G 'parts/part-*' >/dev/null; }
start --input texts --output parts/ --batch-tokens 1
eventually has_a_part
kill -STOP "$(<pid.1)" "$(<pid.2)"
ends_with_status 0 "$job"
says ' 1 of 3 replicas'
same_bytes alone.jsonl <(cat parts/*)

# The status is still the job's own.
printf 'a\n\xff\n' >bad
start --input bad --output bad.jsonl
ends_with_status 2 "$job"
says_once '^bad:2: error: '

# Without rank 0 the job starts again, and resumes.
last_command='--restarts'
# shellcheck disable=SC2016
OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 ASAN_OPTIONS=detect_leaks=0 \
  "$ROOT/scripts/kerf-mpirun" --restarts 1 --oversubscribe --bind-to none --mca pml ob1 -n 2 \
  bash -c 'echo $$ >"pid.$OMPI_COMM_WORLD_RANK"; exec "$@"' - \
  "$KERF" embed model --timeout 4 --input pipe --output again.jsonl >out 2>err </dev/null &
job=$!
exec {writer}>pipe
head -n 100 texts >&"$writer"
eventually has_saved again.jsonl 100
kill -KILL "$(<pid.0)"
exec {writer}>&-
eventually grep -q 'starting it again' err
cat texts >pipe
ends_with_status 0 "$job"
says 'resuming after 100 rows'
same_bytes alone.jsonl again.jsonl
