"""Linear layers in 8-bit integers, which a CPU multiplies twice as fast as floats."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

# With 8 bits, sums of two products would overflow on processors without VNNI.
_WEIGHT_STEPS = 63
_INPUT_STEPS, _INPUT_ZERO = 127, 128


def has_fast_integers() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


class IntegerLinear(nn.Module):
    """Each row has its own scale and integer sums are exact, so a row's result is the same in any batch."""

    def __init__(self, linear: nn.Linear, sample: Tensor) -> None:
        super().__init__()
        # A few channels are far larger than the rest. Centring them, and moving part of their range into the
        # weights, leaves the others their precision (SmoothQuant, Xiao et al. 2023).
        mean = sample.mean(0)
        ranges = (sample - mean).abs().amax(0)
        spread = (ranges.clamp(min=ranges.median()) / linear.weight.abs().amax(0).clamp(min=1e-6)).sqrt()
        self._gain, self._shift = 1 / spread, -mean / spread
        self._bias = linear(mean)
        weight = linear.weight * spread
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / _WEIGHT_STEPS
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._weight = torch.ops.onednn.qlinear_prepack((weight / self._scales[:, None]).round().char(), None)
        self._rounding = torch.tensor(_INPUT_ZERO + 0.5)

    def forward(self, values: Tensor) -> Tensor:
        rows = (values.flatten(0, -2) * self._gain).add_(self._shift)
        scale = rows.abs().amax(1, keepdim=True).clamp_(min=1e-12).div_(_INPUT_STEPS)
        steps = rows.div_(scale).add_(self._rounding).to(torch.uint8)
        sums = torch.ops.onednn.qlinear_pointwise(
            steps, 1.0, _INPUT_ZERO, self._weight, self._scales, self._zeros, None, 1.0, 0, torch.float32,
            "none", [], "",
        )  # fmt: skip
        return sums.mul_(scale).add_(self._bias).unflatten(0, values.shape[:-1])


@torch.no_grad()
def use_integers(model: nn.Module, run_sample: Callable[[], object]) -> None:
    """Replace every linear layer that `run_sample` passes through, given what it saw there."""
    samples: dict[nn.Module, Tensor] = {}
    hooks = [
        layer.register_forward_pre_hook(lambda layer, given: samples.update({layer: given[0].flatten(0, -2)}))
        for layer in model.modules()
        if isinstance(layer, nn.Linear)
    ]
    run_sample()
    for hook in hooks:
        hook.remove()
    for parent in list(model.modules()):
        for name, layer in list(parent.named_children()):
            if isinstance(layer, nn.Linear) and layer in samples:
                setattr(parent, name, IntegerLinear(layer, samples.pop(layer)))
