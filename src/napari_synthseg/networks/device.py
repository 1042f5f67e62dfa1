"""Where the network runs, and in what precision."""

from functools import cache

import torch

from napari_synthseg.errors import InputError


@cache
def choose_device(name: str = "auto") -> torch.device:
    """The named device, or for "auto", the first of CUDA, Apple's MPS and the CPU that works."""
    if name == "auto":
        return next(torch.device(kind) for kind in ("cuda", "mps", "cpu") if not _fault(kind))
    if fault := _fault(name):
        raise InputError(f"The device {name!r} cannot be used: {fault}")
    return torch.device(name)


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"CUDA ({torch.cuda.get_device_name(device)})"
    return "Apple MPS" if device.type == "mps" else "the CPU"


def fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware multiplies it natively, and float32 elsewhere."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=native)


def _fault(name: str) -> str | None:
    """Try the operations that back ends have been known to lack. A driver's word that it is available is not enough."""
    try:
        torch.Generator(name)
        probe = torch.ones(1, 1, 4, 4, 4, device=name, requires_grad=True)
        grown = torch.nn.functional.interpolate(torch.conv3d(probe, probe, padding=2), scale_factor=2.0)
        torch.fft.irfftn(torch.fft.rfftn(grown, dim=(2, 3, 4)), dim=(2, 3, 4)).sum().backward()
        torch.poisson(probe.detach())
    except (RuntimeError, AssertionError, ImportError) as error:  # a build without CUDA asserts
        return str(error).splitlines()[0]
    return None
