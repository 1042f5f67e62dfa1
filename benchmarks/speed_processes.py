"""Running each piece of work in a fresh process, so that its time and its peak memory are its own."""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

_BYTES = 1 if sys.platform == "darwin" else 1024  # in a unit of ru_maxrss


class Run(NamedTuple):
    """`seconds` are those of the whole process, with its imports."""

    result: Any
    seconds: float
    gigabytes: float


def limit_threads(threads: int) -> None:
    """For every process that is started from here on. On Linux, their other threads share the same cores."""
    for library in "OMP", "MKL", "OPENBLAS", "NUMBA":
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])


def call(function: Callable[..., Any], *arguments: object) -> Run:
    """A child's peak starts from this process's, so the caller must import nothing heavy."""
    start = time.perf_counter()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        result, peak = process.submit(_with_peak, function, *arguments).result()
        return Run(result, time.perf_counter() - start, peak * _BYTES / 1e9)


def command(*arguments: object) -> Run:
    """Run `synthseg`. The result is what it printed."""
    line = [sys.executable, "-c", "from napari_synthseg.cli import main; main()", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(line, stdout=printed, stderr=errors) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds, output = time.perf_counter() - start, errors if status else printed
        output.seek(0)
        if status:
            raise RuntimeError(f"synthseg {arguments[0]} failed: {output.read()[-2000:]}")
        return Run(output.read(), seconds, usage.ru_maxrss * _BYTES / 1e9)


def seconds_of(work: Callable[[], object], device: str = "cpu") -> float:
    """On a GPU, this waits for the work to end."""
    start = time.perf_counter()
    work()
    if device != "cpu":
        import torch

        torch.get_device_module(device).synchronize()
    return time.perf_counter() - start


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_headings(*headings: str) -> None:
    print_row(*headings)
    print("|---" * len(headings) + "|", flush=True)


def _with_peak(function: Callable[..., Any], *arguments: object) -> tuple[Any, int]:
    return function(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
