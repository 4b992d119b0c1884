"""Models by name: registering versions, moving the champion, and fetching what a user names.

MLflow is imported on use, so that a plain folder loads without it.
"""

import atexit
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from qe_spark import storage
from qe_spark.errors import ModelError

if TYPE_CHECKING:
    from mlflow import MlflowClient

CHAMPION = "champion"
ARTIFACT = "model"  # The MLflow model, among a run's artifacts.
ESTIMATOR = "artifacts/estimator"  # Our own folder, within the MLflow model.

_REGISTERED = re.compile(r"models:/(?P<name>[^/]+?)(?:@(?P<alias>[\w-]+)|/(?P<version>\d+|latest))/?")
# MLflow reports an unknown alias as an invalid value.
_NOT_FOUND = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")


@dataclass(frozen=True)
class ResolvedModel:
    """A model on this host's disk. `uri` names the same model even after an alias has moved."""

    folder: Path
    uri: str
    name: str | None = None
    version: str | None = None


def resolve_model(model: str, tracking_uri: str | None = None) -> ResolvedModel:
    if model.startswith(("models:/", "runs:/")):
        found = find_model(model, tracking_uri)
        if found is None:
            from qe_spark.tracking.store import store_uri, without_passwords

            raise ModelError(
                f"{model}: no such model in MLflow at {without_passwords(store_uri(tracking_uri))}"
            )
        return found
    if not storage.exists(model):
        raise ModelError(f"{model}: no such folder. Name a registered model as models:/NAME@{CHAMPION}")
    return ResolvedModel(_estimator_in(storage.local_folder(model)), storage.absolute(model))


def find_model(uri: str, tracking_uri: str | None = None) -> ResolvedModel | None:
    """Fetch the model at a `models:/` or `runs:/` URI, if there is one."""
    from qe_spark.tracking.store import allowing, connect, reporting_failures

    client = connect(tracking_uri)
    with reporting_failures(client.tracking_uri), allowing(*_NOT_FOUND):
        if uri.startswith("runs:/"):
            run_id, _, path = uri.removeprefix("runs:/").strip("/").partition("/")
            source = f"{client.get_run(run_id).info.artifact_uri}/{path or ARTIFACT}"
            return ResolvedModel(_fetch(client, source), f"runs:/{run_id}/{path or ARTIFACT}")
        name, version = _pin(client, uri)
        source = client.get_model_version_download_uri(name, version)
        return ResolvedModel(_fetch(client, source), f"models:/{name}/{version}", name, version)
    return None


def check_name(name: str) -> None:
    """Refuse, before any training, a name that a `models:/` URI could not hold."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ModelError(f"{name!r} cannot name a model: use letters, digits, '.', '_' and '-'")


def register(client: "MlflowClient", run_id: str, name: str) -> str:
    """Add a run's model as the next version of `name`. Only the first becomes the champion."""
    from qe_spark.tracking.store import allowing

    with allowing("RESOURCE_ALREADY_EXISTS"):
        client.create_registered_model(name)
    source = f"{client.get_run(run_id).info.artifact_uri}/{ARTIFACT}"
    version = str(client.create_model_version(name, source, run_id).version)
    if version == "1":
        client.set_registered_model_alias(name, CHAMPION, version)
    return f"models:/{name}/{version}"


def crown(name: str, version: str, replacing: str | None, tracking_uri: str | None = None) -> None:
    """Make `version` the champion, if the champion is still the version that it was measured against."""
    from qe_spark.tracking.store import connect, reporting_failures

    client = connect(tracking_uri)
    with reporting_failures(client.tracking_uri):
        champion = client.get_registered_model(name).aliases.get(CHAMPION)
        if str(champion) != str(replacing):
            raise ModelError(f"the champion of {name} changed during the comparison; run it again")
        client.set_registered_model_alias(name, CHAMPION, version)


def _pin(client: "MlflowClient", uri: str) -> tuple[str, str]:
    parts = _REGISTERED.fullmatch(uri)
    if parts is None:
        raise ModelError(f"{uri}: expected models:/NAME@ALIAS or models:/NAME/VERSION")
    name, alias, version = parts.groups()
    if alias or version == "latest":
        version = client.get_model_version_by_alias(name, alias or "latest").version
    return name, str(version)


def _fetch(client: "MlflowClient", source: str) -> Path:
    from mlflow.artifacts import download_artifacts
    from mlflow.utils.file_utils import local_file_uri_to_path
    from mlflow.utils.uri import is_local_uri

    if is_local_uri(source, is_tracking_or_registry_uri=False):
        return _estimator_in(Path(local_file_uri_to_path(source)))
    copy = tempfile.mkdtemp(prefix="qe-spark-")
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    return _estimator_in(Path(download_artifacts(source, dst_path=copy, tracking_uri=client.tracking_uri)))


def _estimator_in(folder: Path) -> Path:
    return folder / ESTIMATOR if (folder / "MLmodel").exists() else folder
