# Shipped with every job. The packages come from the cluster's own set-up: see cluster.yaml.
# Your shell's variables do not reach a job; name here those that it needs.
# Excludes follow gitignore's rules: without its slash, `data` would also drop usm/data.
excludes: [/.git, /.venv, /data, /docs, /runs, /tests]
env_vars:
  PYTHONUNBUFFERED: "1"
  MLFLOW_DISABLE_TELEMETRY: "true"
  HF_HUB_DISABLE_TELEMETRY: "1"
