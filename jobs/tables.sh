#!/usr/bin/env bash
# What paper.sh submits. It also runs by itself, from the repository's root.
set -euo pipefail
data=$1 out=${2:?usage: DATA OUT [KEY=VALUE ...]}
shift 2
for table in table{1..4}; do
  python -m usm sweep "tune_configs/$table.yaml" "data_dir=$data" "$@" --out "$out/$table"
done
python -m usm report "$out"/table{1..4} --out "$out/report.html"
