#!/usr/bin/env bash
# Runs one usm command on a Ray cluster that lasts as long as the allocation. See docs/deploy.md.
#   sbatch deploy/slurm.sbatch sweep CONFIG.yaml [KEY=VALUE ...] --out DIR
#SBATCH --job-name=usm
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --time=12:00:00
# At its end, symmetric-run stops every Ray process of yours on each node: share none with another job.
#SBATCH --exclusive
set -euo pipefail
: "${1:?usage: sbatch deploy/slurm.sbatch run|sweep|pretrain ARGUMENTS}"

head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
# Without a token, anyone on the cluster's network could run code as you.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
export RAY_SYMMETRIC_RUN_CLUSTER_WAIT_TIMEOUT=600  # imports from a shared disk outlast the usual 30 s

# Without RAY_ADDRESS, usm would start a Ray of its own on the first node.
exec srun --ntasks="$SLURM_JOB_NUM_NODES" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  ray symmetric-run --address "$head:6379" --min-nodes "$SLURM_JOB_NUM_NODES" \
  --num-cpus="$SLURM_CPUS_PER_TASK" -- env RAY_ADDRESS=auto usm "$@"
