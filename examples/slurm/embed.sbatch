#!/usr/bin/env bash
# Embeds a corpus with a replica on each node, and goes on if a node other than the first is lost.
#   sbatch --nodes 8 embed.sbatch MODEL --input shards/ --field text --output vectors/
#SBATCH --ntasks-per-node=1 --exclusive --no-kill
set -euo pipefail
log=kerf-$SLURM_JOB_ID.log

# Once a task has been lost srun's own status is never 0, so rank 0's last word counts.
srun --mpi=pmix --no-kill --kill-on-bad-exit=0 --wait=0 --cpus-per-task="$SLURM_CPUS_ON_NODE" \
  kerf embed "$@" --resume 2>&1 | tee "$log" ||
  grep -q 'ending the job with status 0' "$log"
