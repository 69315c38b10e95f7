#!/usr/bin/env bash
# The paper's Tables 1 to 4 and their report, as one job:  jobs/paper.sh DATA OUT [KEY=VALUE ...]
# DATA holds mawps/ and math23k/. It and OUT must be absolute paths on the cluster, or URIs.
set -euo pipefail
cd "$(dirname "$0")/.."
exec jobs/submit.sh bash jobs/tables.sh "$@"
