#!/usr/bin/env bash
# The paper's Tables 1 to 4 and their report, as one job:  jobs/paper.sh DATA OUT [KEY=VALUE ...]
# DATA holds mawps/ and math23k/. It and OUT must be absolute paths on the cluster, or URIs.
set -euo pipefail
: "${2:?usage: jobs/paper.sh DATA OUT [KEY=VALUE ...]}"
cd "$(dirname "$0")/.."
exec ray job submit --working-dir . --runtime-env jobs/runtime_env.yaml -- bash -ec '
  data=$1 out=$2; shift 2
  for table in table{1..4}; do
    python -m usm sweep "tune_configs/$table.yaml" "data_dir=$data" "$@" --out "$out/$table"
  done
  python -m usm report "$out"/table{1..4} --out "$out/report.html"' paper "$@"
