#!/usr/bin/env bash
# The CPU seconds of three whole runs:  benchmarks/whole_runs.sh DATA NEW_FOLDER
set -euo pipefail
data=$1 out=$2

timed() {
  local name=$1
  shift
  local TIMEFORMAT="$name: %1U s of user time, and %1S s of system time"
  time python -m usm run "$@" data.label_ratio=0.25 data.use_answers=false \
    compute.backend=inline compute.cpus_per_worker=1 --out "$out/$name"
}

mawps=("data.train=$data/mawps/fold0/train.csv" "data.test=$data/mawps/fold0/dev.csv")
timed mawps_starter "${mawps[@]}"
timed mawps_random "${mawps[@]}" training.start_from=null
timed math23k_teacher "data.train=$data/math23k/train.jsonl" "data.valid=$data/math23k/valid.jsonl" \
  training.start_from=null rounds=0 calibration_folds=0
