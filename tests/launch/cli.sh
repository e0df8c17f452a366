# shellcheck shell=bash disable=SC2034
# What the tests of the program share. Each takes its path, and works in a folder of its own.
set -euo pipefail
KERF=$(realpath "$1")
ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
DENSE=$ROOT/tests/runtime/models/dense.mlir
COUNTER=$ROOT/tests/runtime/models/counter.mlir
NO_WEIGHTS=$ROOT/tests/runtime/models/long-bert
BERT=$ROOT/examples/bert-tiny
BERT_INPUTS=$ROOT/examples/inputs.safetensors
BERT_ANSWER=$ROOT/examples/expected.safetensors
DENSE_WEIGHTS=(--weights 'w=2x2xf32=1,2,3,4' --weights 'dense.b=2xf32=10,20')
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
cd "$WORK"
RANKS=1
export XDG_CACHE_HOME=$WORK/cache # No figures that the user has saved reach the planner.
[[ ${KERF_TEST_TARGET-} ]] || export CUDA_VISIBLE_DEVICES='' # Nor do the machine's GPUs join a job.

fail() {
  printf 'FAILED at line %s: %s\n  %s\n' "${BASH_LINENO[-2]}" "$1" "$last_command"
  tail -n 20 out err
  exit 1
}

# The settings only shorten mpirun's start, and its wait after an error.
launch() {
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 ASAN_OPTIONS=detect_leaks=0 \
    timeout --kill-after 5 "${PATIENCE:-60}" mpirun --mca orte_execute_quiet 1 --oversubscribe --bind-to none --mca pml ob1 --mca mpi_yield_when_idle 1 \
    --mca odls_base_sigkill_timeout 0 "$@"
}

# From now on a launch is the process of kerf-mpirun itself, so it must be in the background.
use_kerf_mpirun() {
  # shellcheck disable=SC2317
  launch() {
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 ASAN_OPTIONS=detect_leaks=0 \
      exec "$ROOT/scripts/kerf-mpirun" --oversubscribe --bind-to none --mca pml ob1 \
      --mca odls_base_sigkill_timeout 0 "$@"
  }
}

# Runs a command, holds it to a status, and leaves what it printed in `out` and `err`.
exits() { # STATUS COMMAND...
  local status=0
  last_command=${*:2}
  "${@:2}" >out 2>err </dev/null || status=$?
  ((status == $1)) || fail "status $status, not $1"
}

kerf() { # STATUS ARGUMENT...; on RANKS ranks.
  if ((RANKS == 1)); then exits "$1" "$KERF" "${@:2}"; else exits "$1" launch -n "$RANKS" "$KERF" "${@:2}"; fi
}

prints() { grep -Eq -- "$1" out || fail "did not print /$1/"; }
prints_only() { [[ $(<out) == "$1" ]] || fail "did not print just: $1"; }
says() { grep -Eq -- "$1" err || fail "did not say /$1/"; }
says_once() { [[ $(grep -Ec -- "$1" err) == 1 ]] || fail "did not say /$1/ exactly once"; }
json_holds() { # JQ_CONDITION [FILE]
  jq -es "length == 1 and (.[0] | $1)" "${2:-out}" >/dev/null || fail "the JSON fails: $1"
}

refuses() { # PATTERN ARGUMENT...
  kerf 2 "${@:2}"
  says_once 'error: '
  says "$1"
  prints_only ''
}

need() {
  command -v "$1" >/dev/null && return
  echo "skipped: it needs $1"
  exit 77
}

# Writes a file whose test function holds 1 + 2 to a value.
write_check() { # FILE VALUE
  cat >"$1" <<EOF
func.func @sum() {
  %a = util.unfoldable_constant dense<1.0> : tensor<4xf32>
  %b = util.unfoldable_constant dense<2.0> : tensor<4xf32>
  %c = stablehlo.add %a, %b : tensor<4xf32>
  check.expect_almost_eq_const %c, dense<$2> : tensor<4xf32>
  func.return
}
EOF
}
