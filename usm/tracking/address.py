"""Where MLflow keeps its records."""

import os
import re
from pathlib import Path

from usm.credentials import without_credentials
from usm.errors import SettingsError

_SQLITE = "sqlite:///"
_SCHEMES = re.compile(r"(?:https?|(?:postgresql|mysql|mssql)(?:\+\w+)?)://.|databricks|arn:")


def tracking_uri(setting: str | None) -> str:
    """A stored setting lacks its password, which the same address in the environment may have."""
    ambient = os.environ.get("MLFLOW_TRACKING_URI")
    uri = ambient if not setting or setting == without_credentials(ambient) else setting
    if not uri:
        data_home = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
        uri = f"{_SQLITE}{Path(data_home, 'usm', 'mlflow.db')}"
    if path := sqlite_path(uri):
        return f"{_SQLITE}{path}"
    if not _SCHEMES.match(uri):
        raise SettingsError(
            f"tracking.uri={uri!r}: give a server (http://HOST:PORT) or a database (sqlite:///FILE)."
        )
    return uri


def sqlite_path(uri: str) -> Path | None:
    is_sqlite = uri.startswith(_SQLITE) and uri != _SQLITE
    return Path(uri.removeprefix(_SQLITE)).expanduser().absolute() if is_sqlite else None
