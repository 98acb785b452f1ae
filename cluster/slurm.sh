#!/bin/bash
# Run one batch, evaluation or sweep on all the nodes of a Slurm allocation:
#   sbatch --nodes 4 cluster/slurm.sh batch people.csv --db people.zarr --out run
# The current folder and the `faceage` on PATH must be on storage that the nodes share.
# Submitting the same line again resumes a run that ran out of time.
#SBATCH --job-name=faceage
#SBATCH --exclusive
#SBATCH --ntasks-per-node=1
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@60
set -euo pipefail

export FACEAGE_STATE="$PWD/.faceage-$SLURM_JOB_ID"  # takes this allocation's token to its nodes
head_ip="${HEAD_IP:-$(hostname -I | cut -d' ' -f1)}"
others=$((SLURM_JOB_NUM_NODES - 1))
workers="" driver=""

finish() {
    set +e
    # The driver goes first, so that it can store what it has finished.
    [[ -n $driver ]] && kill "$driver" 2>/dev/null && wait "$driver"
    # Not `kill`, at which srun kills the nodes before they can remove their scratch.
    [[ -n $workers ]] && scancel --signal=TERM "$SLURM_JOB_ID" && wait "$workers"
    faceage cluster down
    rm -rf "$FACEAGE_STATE"
}
trap finish EXIT
trap 'exit 143' TERM

faceage cluster up --host "$head_ip"
if ((others > 0)); then
    srun --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" --cpu-bind=none \
        faceage cluster up --join "$head_ip:6379" --block &
    workers=$!
fi

# A run uses the CPUs that it finds when it starts.
until (($(faceage cluster status --json | grep -c '"alive": true') > others)); do
    if ((SECONDS > 600)); then
        echo "Not every node joined in ten minutes." >&2
        exit 1
    fi
    sleep 2
done

faceage "$@" --address auto &
driver=$!
wait "$driver"
