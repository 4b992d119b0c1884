"""The settings of training. An unknown one is an error."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from qe_spark.errors import InputError
from qe_spark.evaluation.names import ThresholdMetric

Architecture = Literal[
    "compact", "encoder", "single", "independent", "cascade", "cascade-joint", "bow", "doc2vec"
]
PAPER_NETWORKS = ("single", "independent", "cascade", "cascade-joint")
Similarity = Literal["bow", "doc2vec"]
SourceKind = Literal["corpus", "moses", "dictionary"]
# Executors have another working directory.
Place = Annotated[str, AfterValidator(lambda place: place if "://" in place else str(Path(place).absolute()))]
Share = Annotated[float, Field(ge=0, le=0.5)]
Count = Annotated[int, Field(ge=1)]

# The name of the table that is built from the training post-edits.
OWN_TABLE = "post_edits"


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ModelSettings(Settings):
    """All that scoring needs to know of training. A model stores it, so it has no paths and no commands."""

    source_lang: str
    target_lang: str
    architecture: Architecture = "compact"
    scheme: Literal["ter", "lcs"] = "ter"
    threshold_metric: ThresholdMetric = "mcc"
    features: Literal["sbi", "baseline", "sbi+baseline"] = "sbi+baseline"
    similarities: tuple[Similarity, ...] = ()
    without: tuple[Literal["sbi", "lexical", "fluency", "memory"], ...] = ()
    part_of_speech: bool = False
    phrase_length: Annotated[int, Field(ge=1, le=8)] = 5
    context: Annotated[int, Field(ge=0, le=10)] = 1
    context_of: Literal["both", "words", "gaps"] = "both"
    hidden: Count | None = None
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    encoder_layers: Count = 9
    tuned_layers: Annotated[int, Field(ge=0)] = 0
    reduced_precision: bool = True
    synthetic_labels: bool = False

    @property
    def is_compact(self) -> bool:
        """The encoder architecture is the compact one with more to read."""
        return self.architecture in ("compact", "encoder")


class TableSource(Settings):
    """A source of bilingual information: a file or folder at `path`, or an MT engine in either direction."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w-]*$")] | None = None
    path: str | None = None
    kind: SourceKind | None = None
    # A shell command or, from Python, a function from a list of phrases to their translations.
    engine: str | Callable | None = None
    reverse_engine: str | Callable | None = None
    phrase_length: Annotated[int, Field(ge=1, le=8)] | None = None

    @model_validator(mode="after")
    def _is_file_or_engine(self) -> "TableSource":
        if bool(self.path) == bool(self.engine or self.reverse_engine):
            raise ValueError("a source has either a path or an engine")
        return self


def _hub_id_or_folder(name: str) -> str:
    return str(Path(name).absolute()) if Path(name).is_dir() else name


class TrainConfig(ModelSettings):
    tables: tuple[TableSource, ...] = ()
    own_table: bool = True
    translations: Annotated[int, Field(ge=1, le=1000)] = 20
    engine_cache: Place | None = None
    engine_timeout: Annotated[float, Field(gt=0)] = 300
    source_arpa: Place | None = None
    target_arpa: Place | None = None
    check_leaks: bool = True
    folds: Annotated[int, Field(ge=2, le=50)] = 5
    dev_share: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    reserved_share: Share = 0.08
    corrupted_share: Share = 0.0
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    workers: Count = 1
    recipe: Literal["quick", "paper"] = "quick"
    restarts: Count = 1
    epochs: Count = 30
    patience: Count = 3
    batch_size: Count = 64
    learning_rate: Annotated[float, Field(gt=0)] = 2e-3
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    average_weights: bool = True
    accumulate: Count = 1
    encoder: Annotated[str, AfterValidator(_hub_id_or_folder)] = "FacebookAI/xlm-roberta-base"
    tuning_rate: Annotated[float, Field(gt=0)] = 2e-5
    mt_engine: str | None = None

    @field_validator("encoder", "encoder_layers", "tuned_layers", "tuning_rate")
    @classmethod
    def _is_for_an_encoder(cls, value: Any, info: ValidationInfo) -> Any:
        if (
            info.data.get("architecture") != "encoder"
            and value != cls.model_fields[str(info.field_name)].default
        ):
            raise ValueError("this setting needs --architecture encoder")
        if info.field_name == "tuned_layers" and value > info.data.get("encoder_layers", value):
            raise ValueError(f"encoder_layers keeps only {info.data['encoder_layers']}")
        return value

    def model_settings(self) -> ModelSettings:
        return ModelSettings(**{name: getattr(self, name) for name in ModelSettings.model_fields})

    @property
    def rederives_gaps(self) -> bool:
        """A scheme that the user named outranks the gap tags in their files."""
        return "scheme" in self.model_fields_set


_QUICK = {"learning_rate": 4e-3, "weight_decay": 0.05, "batch_size": 32}
_BY_ARCHITECTURE: dict[str, dict[str, Any]] = {
    **dict.fromkeys(PAPER_NETWORKS, _QUICK),
    "single": _QUICK | {"hidden": 128},
    "compact": {
        "folds": 10,
        "phrase_length": 3,
        "corrupted_share": 0.08,
        "dropout": 0.15,
        "learning_rate": 6e-3,
        "weight_decay": 0.1,
    },
    # These two train no network, and need folds only for the reserved segments.
    "bow": {"threshold_metric": "kneedle", "folds": 2},
    "doc2vec": {"threshold_metric": "kneedle", "folds": 2},
}
_BY_ARCHITECTURE["encoder"] = _BY_ARCHITECTURE["compact"] | {
    "hidden": 176,
    "dropout": 0.25,
    "learning_rate": 4e-3,
    "patience": 2,
}
# Section 5.5 of Esplà-Gomis et al.
_PAPER_RECIPE: dict[str, Any] = {
    "restarts": 10,
    "patience": 10,
    "epochs": 1000,
    "learning_rate": 1e-3,
    "average_weights": False,
    "weight_decay": 0.0,
    "batch_size": 64,
    "hidden": None,
}


def make_config(**values: Any) -> TrainConfig:
    """These values, over the defaults of their architecture and recipe."""
    given = TrainConfig(**values)
    defaults = _BY_ARCHITECTURE.get(given.architecture, {}) | (
        _PAPER_RECIPE if given.recipe == "paper" else {}
    )
    if given.synthetic_labels or given.mt_engine:
        # Made-up mistakes are not worth remembering, and no risk can be measured on synthetic labels.
        defaults |= {} if given.mt_engine else {"without": ("memory",)}
        values |= {"synthetic_labels": True, "reserved_share": 0.0}
    return TrainConfig(**defaults | values)


class Choices:
    """What the user chose, in a YAML or JSON file and on the command line, which outranks it."""

    def __init__(self, file: str | None, options: Mapping[str, Any]) -> None:
        self._file = file
        self._lines: dict[str, int] = {}
        self.values: dict[str, Any] = self._read(file) if file else {}
        for name, value in options.items():
            if name == "tables":
                listed = self.values.get(name) or []
                self.values[name] = [*listed, *value] if isinstance(listed, list) else listed
            elif value is not None:
                self.values[name] = value
                self._lines.pop(name, None)
        # Checked now, though the languages may come from the input, so that a slip costs no time.
        self.config("", "")

    def config(self, source_lang: str, target_lang: str) -> TrainConfig:
        try:
            return make_config(**{"source_lang": source_lang, "target_lang": target_lang} | self.values)
        except ValidationError as error:
            problem = error.errors()[0]
            line = self._lines.get(str(problem["loc"][0]))
            name = ".".join(map(str, problem["loc"]))
            cause = "unknown setting" if problem["type"] == "extra_forbidden" else problem["msg"]
            raise InputError(f"{f'{self._file}:{line}: ' if line else ''}{name}: {cause}") from None

    def _read(self, file: str) -> dict[str, Any]:
        try:
            content = Path(file).read_bytes()
            # Every value is read as text and typed by its setting, so that Norwegian `no` is not False.
            root, values = yaml.compose(content, yaml.BaseLoader), yaml.load(content, yaml.BaseLoader)
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"{file}:{line}: not valid YAML or JSON: {error.problem}") from None
        except yaml.YAMLError as error:
            raise InputError(f"{file}: not valid YAML or JSON: {error}") from None
        if root is None:
            return {}
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{file}:1: settings are written as `name: value`")
        for key, _ in root.value:
            if key.value in self._lines:
                raise InputError(f"{file}:{key.start_mark.line + 1}: {key.value} is set twice")
            self._lines[key.value] = key.start_mark.line + 1
        if isinstance(values.get("tables"), list):
            values["tables"] = [{"path": t} if isinstance(t, str) else t for t in values["tables"]]
        return {name: value for name, value in values.items() if value not in ("", "null", "~")}
