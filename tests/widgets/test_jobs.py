import threading

import pytest
import torch

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Progress
from napari_synthseg.widgets.jobs import JobRunner
from napari_synthseg.widgets.segmentation import stoppable


@pytest.fixture
def runner(qtbot):
    runner = JobRunner()
    yield runner
    runner.cancel()
    runner.wait()


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (RuntimeError("shapes differ"), "RuntimeError: shapes differ"),
        (InputError("No such phase."), "No such phase."),
        (MemoryError(), "not enough memory"),
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"), "not enough memory"),
    ],
)
def test_no_failure_is_swallowed(qtbot, runner, error, message):
    def job():
        yield Progress("Working")
        raise error

    with qtbot.waitSignal(runner.failed) as failure:
        runner.start(job)
    assert message in failure.args[0] and not runner.busy


def test_an_older_answer_never_arrives(qtbot, runner):
    begun, release, answers = threading.Event(), threading.Event(), []

    def job(answer):
        begun.set()
        release.wait()
        return answer
        yield

    runner.returned.connect(answers.append)
    runner.start(lambda: job("old"))
    begun.wait()
    runner.start(lambda: job("new"))
    with qtbot.waitSignal(runner.ended):
        release.set()
    assert answers == ["new"]


def test_stop_reaches_into_the_network_and_cleans_up(qtbot, runner, model):
    inside, cleaned = threading.Event(), []

    def job():
        network = stoppable(model).network
        try:
            while True:
                inside.set()
                network(torch.zeros(1, 1, 64, 64))
        finally:
            cleaned.append(True)
        yield

    runner.start(job)
    inside.wait()
    with qtbot.waitSignal(runner.stopped, timeout=30_000):
        runner.stop()
    assert cleaned
