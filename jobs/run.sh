#!/usr/bin/env bash
# One run on the cluster at RAY_ADDRESS:  jobs/run.sh [CONFIG.yaml] [KEY=VALUE ...] --out DIR
set -euo pipefail
cd "$(dirname "$0")/.."
exec jobs/submit.sh python -m usm run "$@"
