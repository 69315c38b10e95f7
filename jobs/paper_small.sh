#!/usr/bin/env bash
# The cells of docs/paper.md that are still to run:  jobs/paper_small.sh DATA OUT [PART ...] [KEY=VALUE ...]
# DATA holds mawps/ and math23k/. It and OUT must be absolute paths on the cluster.
set -euo pipefail
cd "$(dirname "$0")/.."
exec jobs/submit.sh python -m benchmarks.paper.job "$@"
