import pytest

from usm.credentials import without_credentials
from usm.tracking.address import tracking_uri


@pytest.mark.parametrize(
    ("given", "shown"),
    {
        "http://bo:hunter2@host:5000/a": "http://host:5000/a",
        "https://bo@mail.example:hun@ter2@host": "https://host",
        "https://hunter2@host/a": "https://host/a",
        "postgresql+psycopg://bo:hun/ter 2@host/db": "postgresql+psycopg://host/db",
        "postgresql://host/db?password=hunter2": "postgresql://host/db",
        "mysql://host/db?user=bo&PASSWORD=hunter2&ssl=1": "mysql://host/db?user=bo&ssl=1",
        "At s3://KEY:hunter2@bucket/a?region=x it failed.": "At s3://bucket/a?region=x it failed.",
        "http://host:5000/a@b": "http://host:5000/a@b",
        "abfs://container@account/a": "abfs://container@account/a",
        "sqlite:////a/b:c@d.db": "sqlite:////a/b:c@d.db",
    }.items(),
)
def test_an_address_loses_its_credentials_and_nothing_else(given, shown):
    assert without_credentials({"uri": [given]}) == {"uri": [shown]}


def test_a_stored_address_takes_its_password_from_the_same_one_in_the_environment(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://bo:hunter2@127.0.0.1:5000")
    assert tracking_uri("http://127.0.0.1:5000") == "http://bo:hunter2@127.0.0.1:5000"
    assert tracking_uri("http://127.0.0.1:5001") == "http://127.0.0.1:5001"
