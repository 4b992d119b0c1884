"""One MLflow run for each job.

A store that fails at the start stops the job at once. One that fails later lets the job finish
and save its results, and is reported when the run ends.
"""

import json
import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

from qe_spark import __version__
from qe_spark.tracking.store import (
    TrackingError,
    connect,
    experiment_id,
    reporting_failures,
    without_passwords,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DIGEST_LENGTH = 36  # The most that MLflow keeps.

Result = TypeVar("Result")


class Run:
    def __init__(self, client: MlflowClient, name: str, parent: "Run | None" = None) -> None:
        self._client = client
        # Shared with nested runs: after one failure, further calls would only wait for timeouts.
        self._failures: list[TrackingError] = parent._failures if parent else []
        tags = {"mlflow.parentRunId": parent.id} if parent else {"qe_spark.job": name}
        tags |= {"mlflow.source.name": "qe-spark", "qe_spark.version": __version__}
        created = self._attempt(lambda: client.create_run(experiment_id(client), tags=tags, run_name=name))
        self.id: str = created.info.run_id if created else ""

    def log_params(self, params: Mapping[str, Any]) -> None:
        """Nested mappings get dotted names."""
        entries = [Param(name, without_passwords(str(value))) for name, value in _flatten(params)]
        self._attempt(lambda: self._client.log_batch(self.id, params=entries))

    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        """Nested mappings get dotted names, and None is skipped."""
        now = int(time.time() * 1000)
        known = ((name, value) for name, value in _flatten(metrics) if value is not None)
        entries = [Metric(name, float(value), now, step or 0) for name, value in known]
        self._attempt(lambda: self._client.log_batch(self.id, metrics=entries))

    def log_figure(self, figure: "Figure", name: str) -> None:
        """`name` is a path among the run's artifacts. Without an extension, it is a PNG."""
        path = name if Path(name).suffix else f"{name}.png"
        self._attempt(lambda: self._client.log_figure(self.id, figure, path))

    def log_dict(self, content: Any, name: str) -> None:
        """Without an extension, `name` is a JSON file."""
        path = name if Path(name).suffix else f"{name}.json"
        self._attempt(lambda: self._client.log_dict(self.id, content, path))

    def log_artifact(self, path: str | Path) -> None:
        self._attempt(lambda: self._client.log_artifact(self.id, str(path)))

    def log_data(self, role: str, location: str, digest: str, rows: int) -> None:
        """Record which data served as `role` (train, dev, input...), by its content. No text is copied."""
        location = without_passwords(location)
        self.log_params({role: {"location": location, "digest": digest, "rows": rows}})
        source, profile = json.dumps({"uri": location}), json.dumps({"num_rows": rows})
        dataset = Dataset(role, digest[:DIGEST_LENGTH], "local", source, profile=profile)
        use = DatasetInput(dataset, [InputTag("mlflow.data.context", role)])
        self._attempt(lambda: self._client.log_inputs(self.id, [use]))

    def log_model(self, folder: Path, name: str | None = None, *, saved: bool = False) -> str:
        """Log a model's folder, register it if it has a `name`, and return its URI.

        If MLflow fails, the model is copied to the working directory, unless the caller has `saved` it.
        """
        from qe_spark.tracking import pyfunc, registry

        def upload() -> str:
            with pyfunc.packaged(folder) as package:
                self._client.log_artifacts(self.id, str(package), registry.ARTIFACT)
            if name is None:
                return f"runs:/{self.id}/{registry.ARTIFACT}"
            return registry.register(self._client, self.id, name)

        if uri := self._attempt(upload):
            return uri
        place = "" if saved else f" in {shutil.copytree(folder, Path(f'model-{self.id}').absolute())}"
        raise TrackingError(f"{self._failures[0]}\nThe model is saved{place}, but MLflow does not have it.")

    def nested(self, name: str) -> AbstractContextManager["Run"]:
        return Run(self._client, name, self)._ending()

    def _attempt(self, request: Callable[[], Result], *, always: bool = False) -> Result | None:
        """Make a request while the store works, and keep its failure for the end of the job."""
        try:
            with reporting_failures(self._client.tracking_uri):
                return request() if always or not self._failures else None
        except TrackingError as failure:
            self._failures.append(failure)
            return None

    @contextmanager
    def _ending(self) -> Iterator["Run"]:
        status = "FAILED"
        try:
            yield self
            if not self._failures:
                status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            self._attempt(lambda: self._client.set_terminated(self.id, status), always=bool(self.id))


@contextmanager
def start_run(job_name: str, tracking_uri: str | None = None) -> Iterator[Run]:
    run = Run(connect(tracking_uri), job_name)
    if run._failures:
        raise run._failures[0]
    with run._ending():
        yield run
    if run._failures:
        raise TrackingError(f"{run._failures[0]}\nThe job's results are complete, but its MLflow run is not.")


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            # MLflow refuses other characters in a name.
            yield re.sub(r"[^\w. -]", "_", f"{prefix}{name}"), value
