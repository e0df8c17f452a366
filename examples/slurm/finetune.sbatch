#!/usr/bin/env bash
# Fine-tunes for longer than the time limit: saves two minutes before it, and queues again.
#   sbatch --nodes 4 --time 4:00:00 finetune.sbatch OUTPUT MODEL --task classify --input train.csv ...
#SBATCH --ntasks-per-node=1 --exclusive --signal=USR1@120 --requeue --open-mode=append
set -euo pipefail
output=$1
shift

srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_ON_NODE" \
  kerf finetune "$@" --checkpoint "$output.checkpoint" --resume --output "$output"
# A job that was asked to stop has written no output.
[[ -e $output ]] || scontrol requeue "$SLURM_JOB_ID"
