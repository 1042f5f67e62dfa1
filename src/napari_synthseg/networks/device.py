"""Where the network runs, and in what precision."""

import ctypes
import sys
from functools import cache

import torch
from torch.backends import python_native

from napari_synthseg.errors import InputError

_CACHED_VOXELS = 2**19
_GPU_VOXELS = 2**25
_BYTES_A_VOXEL = 500  # of a slab, with four views and room to spare


def choose_device(name: str = "auto") -> torch.device:
    """The named device, or for "auto", the first of CUDA, Apple's MPS and the CPU that works."""
    _keep_triton_from_mesa()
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
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=_multiplies_bfloat16(device))


def inference_type(device: torch.device) -> torch.dtype:
    """CUDA takes float16, which is as fast there and rounds eight times finer. Only gradients need bfloat16's range."""
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if _multiplies_bfloat16(device) else torch.float32


def slab_voxels(device: torch.device) -> int:
    """How many voxels to infer at once: few enough for a CPU's cache, and on a GPU enough to hide each launch."""
    if device.type != "cuda":
        return _CACHED_VOXELS if device.type == "cpu" else _GPU_VOXELS // 8
    unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return min((torch.cuda.mem_get_info(device)[0] + unused) // _BYTES_A_VOXEL, _GPU_VOXELS)


def _multiplies_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def _keep_triton_from_mesa() -> None:
    """torch's optimisers load Triton, which kills the process once Mesa's OpenGL has brought its own LLVM."""
    if sys.platform == "linux" and "triton" not in sys.modules and hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
        sys.modules["triton"] = None  # type: ignore[assignment]  # importing it now fails, as where it is not installed
        python_native.triton.enabled = False  # type: ignore[attr-defined]


@cache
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
