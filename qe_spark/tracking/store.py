"""Finding the MLflow store and connecting to it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.db.db_types import DATABASE_ENGINES
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from mlflow.utils.uri import get_uri_scheme

from qe_spark.errors import QeError

EXPERIMENT = "qe-spark"
PROBE_SECONDS = 5


class TrackingError(QeError):
    """The MLflow store cannot be reached, or has refused a request."""


def store_uri(tracking_uri: str | None = None) -> str:
    """The named store, else the environment's, else SQLite in the working directory."""
    uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"
    database = _sqlite_file(uri)
    # MLflow caches stores by URI, so a relative one would outlive a change of directory.
    return sqlalchemy.make_url(uri).set(database=str(database)).render_as_string() if database else uri


def without_passwords(text: str) -> str:
    return re.sub(r"://[^/\s:@]*:\S*@", "://", text)


@contextmanager
def reporting_failures(uri: str) -> Iterator[None]:
    """Turn whatever MLflow, its database or its artifact store raises into one clear error."""
    try:
        yield
    except QeError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise TrackingError(without_passwords(f"MLflow at {uri} failed: {cause}")) from error


def connect(tracking_uri: str | None = None) -> MlflowClient:
    uri = store_uri(tracking_uri)
    with reporting_failures(uri):
        _probe(uri)
        return MlflowClient(uri, registry_uri=os.environ.get("MLFLOW_REGISTRY_URI") or uri)


def experiment_id(client: MlflowClient) -> str:
    """The experiment that MLflow's environment variables name, else our own. It is made on first use."""
    if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):
        return chosen
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or EXPERIMENT
    if client.get_experiment_by_name(name) is None:
        database = _sqlite_file(client.tracking_uri)
        with allowing("RESOURCE_ALREADY_EXISTS"):
            client.create_experiment(name, (database.parent / "mlruns").as_uri() if database else None)
    experiment = client.get_experiment_by_name(name)
    assert experiment is not None
    return str(experiment.experiment_id)


@contextmanager
def allowing(*error_codes: str) -> Iterator[None]:
    """Go on after the given refusals, such as of a name that another job has just created."""
    try:
        yield
    except MlflowException as error:
        if error.error_code not in error_codes:
            raise


def _sqlite_file(uri: str) -> Path | None:
    return Path(sqlalchemy.make_url(uri).database or "").absolute() if uri.startswith("sqlite:///") else None


def _probe(uri: str) -> None:
    """Try the store once, as MLflow would retry a dead one for minutes."""
    scheme = get_uri_scheme(uri)
    if scheme in ("http", "https"):
        host = get_default_host_creds(uri)
        http_request(host, "/health", "GET", max_retries=0, timeout=PROBE_SECONDS, raise_on_status=False)
    elif scheme in DATABASE_ENGINES:
        if database := _sqlite_file(uri):
            database.parent.mkdir(parents=True, exist_ok=True)
        sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
