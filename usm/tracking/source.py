"""The tags that say where a run came from: its command, its commit and its Ray job."""

import json
import os
import shutil
import subprocess
from pathlib import Path

_COMMIT, _JOB = "mlflow.source.git.commit", "usm.ray_job"
SOURCE_TAGS = ("mlflow.source.name", "mlflow.source.type", _COMMIT, _JOB)


def source_tags(command: str) -> dict[str, str]:
    job = json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}"))
    job_id = job.get("metadata", {}).get("job_submission_id")
    values = (command, "JOB" if job_id else "LOCAL", _commit(), job_id)
    return {name: value for name, value in zip(SOURCE_TAGS, values, strict=True) if value}


def _commit() -> str | None:
    """Return usm's commit. A job is shipped without `.git`, so its script sets USM_COMMIT."""
    checkout = Path(__file__).parents[2]
    if not ((checkout / ".git").exists() and shutil.which("git")):
        return os.environ.get("USM_COMMIT")
    command = ["git", "-C", str(checkout), "rev-parse", "--verify", "--quiet", "HEAD"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
