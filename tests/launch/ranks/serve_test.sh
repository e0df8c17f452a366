#!/usr/bin/env bash
# kerf serve under mpirun.
# shellcheck source=tests/launch/cli.sh
source "$(dirname "$0")/../cli.sh"
# shellcheck source=tests/launch/text.sh
source "$ROOT/tests/launch/text.sh"
# shellcheck source=tests/launch/server.sh
source "$ROOT/tests/launch/server.sh"
need mpirun
make_embedder model
make_texts 240 >texts
"$KERF" embed model --input texts --mesh model=2 2>err | jq -c .embedding >vectors

# A signal to any rank drains them all.
RANKS=4
start_server model --mesh data=2,model=2
serves_clients_at_once 8
body=$(head -n 1 texts | request_for)
begin_request "${#body}"
kill -TERM "$(<pid.3)"
eventually is_refusing
finish_request "$body"
json_holds ".data[0].embedding == $(head -n 1 vectors)"
server_ends 0

# So does one to kerf-mpirun.
launch() {
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 ASAN_OPTIONS=detect_leaks=0 \
    exec "$ROOT/scripts/kerf-mpirun" -q --oversubscribe --bind-to none --mca pml ob1 "$@"
}
RANKS=2
start_server model
begin_request 13
kill -TERM "$SERVER"
eventually is_refusing
finish_request '{"input":"a"}'
json_holds '.data | length == 1'
server_ends 0

# The server notices a lost rank even while it is idle.
start_server model --timeout 8
kill -STOP "$(<pid.1)"
server_ends 3
cp server.err err
says_once 'error: .*rank 1.* silent'
