#!/usr/bin/env bash
# One sweep on the cluster at RAY_ADDRESS:  jobs/sweep.sh CONFIG.yaml [KEY=VALUE ...] --out DIR
set -euo pipefail
cd "$(dirname "$0")/.."
exec jobs/submit.sh python -m usm sweep "$@"
