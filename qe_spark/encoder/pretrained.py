"""Getting a pretrained encoder from the hub or a folder, and the copy of it that a model carries."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from qe_spark.errors import QeError, missing_extra

TOKENIZER, DIGEST = "tokenizer.json", "digest"


def check_installed() -> None:
    if not find_spec("transformers"):
        raise missing_extra("The encoder architecture", "encoder")


@contextmanager
def _transformers() -> Iterator[Any]:
    """The library, without its reports of the layers that we leave out on purpose."""
    check_installed()
    import transformers

    logging = transformers.utils.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            yield transformers
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def _opening(name: str) -> Iterator[Any]:
    with _transformers() as transformers:
        try:
            yield transformers
        except (OSError, ValueError) as error:
            raise QeError(f"encoder: {name} is no usable hub id or folder: {error}") from None


def check_encoder(name: str, layers: int) -> None:
    """Quick, as it reads no weights."""
    with _opening(name) as transformers:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    if config.model_type not in (kinds := ("xlm-roberta", "roberta", "camembert", "bert")):
        raise QeError(f"encoder: {name} is a {config.model_type} model, and not one of {', '.join(kinds)}")
    if layers > config.num_hidden_layers:
        raise QeError(f"encoder_layers is {layers}, and {name} has only {config.num_hidden_layers}")


def save_encoder(name: str, layers: int, folder: Path) -> None:
    """The lowest layers in half precision, the tokeniser, and a digest of the weights."""
    with _opening(name) as transformers:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name).backend_tokenizer
        transformers.AutoModel.from_pretrained(
            name, num_hidden_layers=layers, add_pooling_layer=False, use_safetensors=True, dtype=torch.float16
        ).save_pretrained(folder)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.save(str(folder / TOKENIZER))
    digest = hashlib.sha256()
    for file in sorted(folder.glob("*.safetensors")):
        # safetensors writes for its owner alone, and a model is read by whoever scores with it.
        shutil.copymode(folder / TOKENIZER, file)
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    (folder / DIGEST).write_text(digest.hexdigest())


def load_encoder(folder: Path) -> Any:
    """In single precision but for the table of pieces, which is most of the weights and is only looked up."""
    with _transformers() as transformers:
        model = transformers.AutoModel.from_pretrained(
            folder, add_pooling_layer=False, dtype=torch.float16, attn_implementation="eager"
        )
    table = model.get_input_embeddings().weight
    for parameter in model.parameters():
        if parameter is not table:
            parameter.data = parameter.data.float()
    return model.requires_grad_(False)
