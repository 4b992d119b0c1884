"""Running a trained network."""

from pathlib import Path

import torch
from safetensors.torch import load_file

from qe_spark.config import ModelSettings
from qe_spark.features.blocks import Features
from qe_spark.models.architectures import build_network
from qe_spark.models.manifest import EVIDENCE
from qe_spark.models.network import Columns, Inputs, Network
from qe_spark.models.prediction import ByLevel, without_first_rows


def load_network(settings: ModelSettings, columns: Columns, weights: Path) -> Network:
    # Initial weights are drawn and thrown away, which must not move the caller's random state.
    with torch.random.fork_rng(devices=[]):
        network = build_network(settings, columns)
        network.open(Path(weights).with_name(EVIDENCE).joinpath)
    network.load_state_dict(load_file(weights))
    return network.for_scoring()


@torch.inference_mode()
def infer(network: Network, features: Features) -> ByLevel:
    with network.threads():
        tensors = network(Inputs(features, torch.device("cpu")))
    logits = {level: values.numpy() for level, values in tensors.items()}
    return logits | {"words": without_first_rows(logits["words"], features.mt_lengths)}
