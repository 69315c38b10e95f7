#!/usr/bin/env bash
# What paper.sh submits. It also runs by itself, from the repository's root.
set -euo pipefail
data=${1:-} out=${2:?usage: DATA OUT [KEY=VALUE ...]}
shift 2
# A URI's options, such as ?endpoint_override=HOST, stay at its end.
options=
if [[ $out == *://*\?* ]]; then
  options="?${out#*\?}" out=${out%%\?*}
fi
folders=()
for table in table{1..4}; do
  folder="${out%/}/$table$options"
  python -m usm sweep "tune_configs/$table.yaml" "data_dir=$data" "sweep.stages=${out%/}/stages$options" \
    "$@" --out "$folder"
  folders+=("$folder")
done
python -m usm report "${folders[@]}" --out "${out%/}/report.html$options"
