#!/usr/bin/env bash
# Jobs of several processes: job_test.sh COMM_RANKS GROUP
set -euo pipefail
# shellcheck source=tests/comm/jobs.sh
source "$(dirname "$0")/jobs.sh"
ranks=$1

conformance() {
  # scripts/accept.d/collectives runs every transport on every count.
  for count in 1 2 7; do conforms "$ranks" shm 10 quick_mpirun -n "$count"; done
  for count in 4 8; do conforms "$ranks" mpi 10 quick_mpirun -n "$count"; done
  ends_with 0 quick_mpirun -n 3 "$ranks" conform-single mpi 30 5
  says 'without MPI_THREAD_MULTIPLE'
}

libfabric() {
  local tested=0
  for choice in tcp net:strict shm; do
    use_transport "ofi:$choice"
    if [[ $(quick_mpirun -n 2 "$ranks" conform ofi 30 1 2>&1) == *'has no provider'* ]]; then
      echo "this libfabric has no provider ${choice%:*}"
      continue
    fi
    conforms "$ranks" "ofi:$choice" 10 quick_mpirun -n 3
    tested=1
  done
  ((tested)) || exit 77
  use_transport ofi:nonesuch
  ends_with 2 quick_mpirun -n 2 "$ranks" conform ofi 30 1
  one_error 'libfabric has no provider for FI_PROVIDER=nonesuch'
}

errors() {
  ends_with 2 quick_mpirun -n 3 "$ranks" refuse-together auto 30 1
  one_error 'bad file'
  says 'rank 1 on '
  ends_with 2 quick_mpirun -n 3 "$ranks" refuse-alone auto 30 2
  one_error 'bad file'
  ends_with 3 quick_mpirun -n 3 "$ranks" fail mpi 30 1
  one_error 'the disk is on fire'
  ends_with 2 quick_mpirun -n 1 "$ranks" conform shm 30 1 : -n 1 "$ranks" conform mpi 30 1
  one_error "rank 0 .* 'shm', but rank 1 .* 'mpi'"
  ends_with 2 env SLURM_STEP_ID=0 SLURM_NTASKS=2 "$ranks" conform auto 30 1
  one_error 'the launcher started 2 processes, but each sees an MPI world of one'
  ends_with 0 env SLURM_PROCID=0 SLURM_NTASKS=2 "$ranks" conform auto 30 1 # A batch script.
}

silence() {
  ends_with 3 quick_mpirun -n 3 "$ranks" stop shm 1 0
  one_error 'rank 0 on .* has been silent'
  says 'in all_reduce at model.mlir:12:8'
  ends_with 3 quick_mpirun -n 2 "$ranks" stop-at-start mpi 1 1
  one_error '.* start-up.*btl_tcp_if_include'
}

ending() {
  export FINALIZE_MARK=$work/finalized
  # mpirun wakes a stopped rank before it kills it. This gives the rank a second to run.
  KILL_DELAY=1 ends_with 3 quick_mpirun -n 2 "$ranks" stop-at-end shm 1 1
  one_error 'rank 1 has been silent .* at the end of the job'
  [[ ! -e $FINALIZE_MARK ]] || fail "a rank entered MPI_Finalize after the abort"
  ends_with 0 quick_mpirun -n 2 "$ranks" conform shm 30 1
  [[ -e $FINALIZE_MARK ]] || fail "no rank entered MPI_Finalize"
}

launcher() {
  local wrapper
  wrapper=$(dirname "$0")/../../scripts/kerf-mpirun
  ends_with 137 "$wrapper" --oversubscribe -n 2 "$ranks" kill shm 30 1
  says '^transport shm'
  says 'process rank 1 with PID'
  # An mpirun that never ends after an abort, as when it has lost a host.
  printf '%s\n' '#!/bin/sh' 'trap "" TERM' 'echo "  aborting the job with status 3" >&2' \
    'exec sleep 60' >"$work/mpirun"
  chmod +x "$work/mpirun"
  PATH=$work:$PATH ends_with 3 timeout 30 "$wrapper"
  # An mpirun whose job gets through only when it resumes.
  printf '%s\n' '#!/bin/sh' 'case "$*" in "embed --resume") exit 0 ;; bad) exit 2 ;; esac' \
    'exit 137' >"$work/mpirun"
  PATH=$work:$PATH ends_with 137 "$wrapper" embed
  PATH=$work:$PATH ends_with 0 "$wrapper" --restarts 1 embed
  PATH=$work:$PATH ends_with 137 "$wrapper" --restarts 2 serve
  says 'starting it again'
  PATH=$work:$PATH ends_with 2 "$wrapper" --restarts 2 bad
}

slowness() {
  for scenario in slow slow-at-end; do
    ends_with 0 quick_mpirun -n 2 "$ranks" "$scenario" auto 1 1
    says 'rank 1 .*is alive, but has kept rank 0'
  done
}

"$2"
