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
use_kerf_mpirun
RANKS=2
start_server model
begin_request 13
kill -TERM "$SERVER"
eventually is_refusing
finish_request '{"input":"a"}'
json_holds '.data | length == 1'
server_ends 0

# It goes on without a replica, and answers the requests that were with it.
RANKS=4
start_server model --mesh data=2,model=2 --timeout 4
kill -STOP "$(<pid.3)"
serves_clients_at_once 8
eventually grep -q 'rank 3 on .* is lost.* 1 of 2 replicas' server.err
serves_clients_at_once 8
kill -TERM "$SERVER"
server_ends 0

# It cannot go on without a part of rank 0's replica, and notices that even while it is idle.
RANKS=2
start_server model --mesh model=2 --timeout 4
kill -STOP "$(<pid.1)"
server_ends 3
cp server.err err
says_once 'error: .*rank 1.* silent'
