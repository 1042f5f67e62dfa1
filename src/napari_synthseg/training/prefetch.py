"""Making batches before they are needed, as one core cannot keep a GPU supplied."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import torch


def prefetched[Made](make: Callable[[int], Made], numbers: Iterable[int], device: torch.device) -> Generator[Made]:
    """`make` of each number, in order. A CPU has no cores to spare, so there each is made when asked for."""
    if device.type == "cpu":
        yield from map(make, numbers)
        return
    count = torch.get_num_threads()
    threads, coming = ThreadPoolExecutor(count), deque[Future[Made]]()
    try:
        for number in numbers:
            coming.append(threads.submit(make, number))
            if len(coming) > 2 * count:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
