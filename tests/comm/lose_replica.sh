#!/usr/bin/env bash
# Stands in for mpirun under tests/tools/cluster: starts a text job on one rank for each host, and
# breaks rank VICTIM by FAULT (kill, stop or cut), DELAY seconds after the file or pattern READY
# exists. If REQUEST names a file, clients post it to PORT all the while, and must each time get the
# same answer. Its status is the job's.
set -uo pipefail
readonly NOT_ENDED_WELL=99 PORT=8080 CLIENTS=4

ranks_on() { # HOST
  local pid
  for pid in $(ip netns pids "$CLUSTER_NS-node$1"); do
    [[ $(cat "/proc/$pid/comm" 2>/dev/null) != kerf ]] || echo "$pid"
  done
}

give_up() {
  echo "lose_replica: $*"
  exit $NOT_ENDED_WELL
}

post() { curl -sf --noproxy '*' --max-time 60 --data-binary "@$REQUEST" "127.0.0.1:$PORT/embed"; }
is_ready() { if [[ ${REQUEST-} ]]; then answer=$(post); else compgen -G "$READY" >/dev/null; fi; }

keep_posting() { # SECONDS
  local end=$((SECONDS + $1)) count=0
  for (( ; SECONDS < end; count++)); do [[ $(post) == "$answer" ]] || return; done
  echo "lose_replica: $count answers"
}

scripts/kerf-mpirun "$@" &
launcher=$!
until is_ready; do
  kill -0 "$launcher" 2>/dev/null || give_up "the job ended by itself"
  sleep 0.02
done
clients=()
while [[ ${REQUEST-} ]] && ((${#clients[@]} < CLIENTS)); do
  keep_posting 6 &
  clients+=($!)
done
sleep "$DELAY"
case $FAULT in
  kill) kill -KILL "$(ranks_on "$VICTIM")" ;;
  stop) kill -STOP "$(ranks_on "$VICTIM")" ;;
  cut) ip -n "$CLUSTER_NS-switch" link set "port$VICTIM" down ;;
esac
for client in "${clients[@]}"; do wait "$client" || give_up "a request was not answered"; done
[[ -z ${REQUEST-} ]] || kill -TERM "$launcher"
wait "$launcher"
status=$?
for ((tries = 0; tries < 50; tries++)); do
  [[ $(ranks_on 0)$(ranks_on 1)$(ranks_on 2)$(ranks_on 3) ]] || exit "$status"
  sleep 0.1
done
give_up "a rank is still there"
