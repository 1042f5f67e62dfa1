import threading

import pytest
import torch

from napari_synthseg.training.prefetch import prefetched


def test_for_a_gpu_batches_are_made_early_and_come_in_order_with_their_errors():
    third_begun = threading.Event()

    def make(number):
        if number == 2:
            third_begun.set()
        return 1 / (50 - number)

    made = prefetched(make, range(100), torch.device("cuda"))
    assert next(made) == 1 / 50 and third_begun.wait(10)
    assert [next(made) for _ in range(49)] == [1 / left for left in range(49, 0, -1)]
    with pytest.raises(ZeroDivisionError):
        next(made)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_last_batches_come_too(device):
    assert list(prefetched(str, range(3, 6), torch.device(device))) == ["3", "4", "5"]
