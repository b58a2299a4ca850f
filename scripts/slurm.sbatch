#!/bin/bash
# One run on any number of nodes, which saves and goes back in the queue when it is pre-empted or out of time:
#
#     sbatch --nodes 2 --time 4:00:00 scripts/slurm.sbatch --game go9 --minutes 600
#
# The arguments are those of `league train`. Submit it from a folder that all nodes share, with league's environment
# active. It asks for one GPU a node. For four, use `RANKS_PER_NODE=4 sbatch --gres gpu:4`, and for none, `--gres none`.
#SBATCH --job-name=league
#SBATCH --ntasks-per-node=1
#SBATCH --gres=gpu:1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@90
set -u

# After SIGTERM, torchrun gives the run this long to save, which leaves 30 of USR1's 90 seconds for the requeue.
export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=${TORCH_ELASTIC_SHUTDOWN_TIMEOUT:-60}

# The job keeps its number when it is requeued, and so its run. A --run-dir among the arguments wins.
# The other nodes exit while the first is still saving, so srun must not end the step for that.
first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
srun --cpus-per-task="$SLURM_CPUS_ON_NODE" --kill-on-bad-exit=0 --wait=0 \
    torchrun --nnodes="$SLURM_JOB_NUM_NODES" --nproc-per-node="${RANKS_PER_NODE:-1}" --max-restarts=3 \
    --rdzv-backend=c10d --rdzv-id="$SLURM_JOB_ID" --rdzv-endpoint="$first_node:${PORT:-29400}" \
    -m league train --run-dir "runs/slurm-$SLURM_JOB_ID" "$@" &
step=$!

# USR1 comes before the time limit, and TERM on pre-emption or scancel. Slurm requeues a pre-empted job itself.
out_of_time=
trap 'out_of_time=1; scancel --signal=TERM "$SLURM_JOB_ID"' USR1
trap : TERM
while true; do
    wait "$step"
    status=$?
    kill -0 "$step" 2>/dev/null || break
done
[ -z "$out_of_time" ] || exec scontrol requeue "$SLURM_JOB_ID"
exit "$status"
