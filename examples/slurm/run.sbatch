#!/usr/bin/env bash
# Splits a model over the nodes, with mpirun inside the allocation.
#   sbatch --nodes 2 run.sbatch MODEL --input ids.safetensors --output out.safetensors
#SBATCH --ntasks-per-node=1 --exclusive
set -euo pipefail

kerf-mpirun --bind-to none kerf run "$@" --mesh "model=$SLURM_NTASKS"
