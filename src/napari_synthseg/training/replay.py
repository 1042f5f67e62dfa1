"""Replaying a step as a CUDA graph. Launching its hundreds of small kernels takes far longer than running them."""

import gc
from collections.abc import Callable

import torch
from torch import Tensor

_PLAIN_CALLS = 3  # in which cuDNN sets itself up, and the gradients get their memory


class Replay[Result]:
    """On CUDA, a function is recorded once and then replayed. Elsewhere it is simply called.

    Its inputs must keep their shapes, and any other tensor that it uses must be changed only in place. It must not
    wait for a value from the device. Each call overwrites the result of the last.
    """

    def __init__(self, function: Callable[..., Result], device: torch.device) -> None:
        self._function, self._device, self._calls = function, device, 0
        self._recording: tuple[torch.cuda.CUDAGraph, list[Tensor], Result] | None = None

    def __call__(self, *inputs: Tensor) -> Result:
        self._calls += 1
        if self._device.type != "cuda" or self._calls <= _PLAIN_CALLS:
            return self._function(*inputs)
        with torch.cuda.device(self._device):
            graph, slots, result = self._recording = self._recording or self._record(inputs)
            for slot, given in zip(slots, inputs, strict=True):
                slot.copy_(given)
            graph.replay()
        return result

    def _record(self, inputs: tuple[Tensor, ...]) -> tuple[torch.cuda.CUDAGraph, list[Tensor], Result]:
        gc.collect()  # freeing an earlier training's graph would break the recording
        graph, slots = torch.cuda.CUDAGraph(), [given.clone() for given in inputs]
        # Another thread may be segmenting on the same GPU.
        with torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
            return graph, slots, self._function(*slots)
