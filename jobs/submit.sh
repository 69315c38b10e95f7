#!/usr/bin/env bash
# What the other scripts share: it ships this checkout, and names its commit for MLflow.
set -euo pipefail
cd "$(dirname "$0")/.."
commit=$(git rev-parse --verify --quiet HEAD 2>/dev/null || true)
exec ray job submit --working-dir . --runtime-env jobs/runtime_env.yaml -- env "USM_COMMIT=$commit" "$@"
