#!/usr/bin/env bash
# The light install's size, and the time of an answer there.
# From the repository's root:  benchmarks/light_install.sh NEW_FOLDER
set -euo pipefail
folder=$1
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

python -m venv --without-pip "$folder"
install=(python -m pip --python "$folder/bin/python" install --quiet --no-compile)
"${install[@]}" -r deploy/requirements-serving.txt
"${install[@]}" --no-deps .
echo "As installed: $(du -sm "$folder" | cut -f1) MB"

solve=("$folder/bin/usm" solve starter "A farmer packs 84 eggs equally into 7 boxes. How many are in each?")
"${solve[@]}" # Python compiles what the first answer imports
echo "After an answer: $(du -sm "$folder" | cut -f1) MB"
TIMEFORMAT="An answer: %2U s of user time, and %2S s of system time"
time "${solve[@]}"
