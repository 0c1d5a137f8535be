"""Work ahead of a consumer on several threads, in order and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

In = TypeVar("In")
Out = TypeVar("Out")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ahead(
    function: Callable[[In], Out], inputs: Iterable[In], workers: int, ahead: int = 0
) -> Generator[Out, None, None]:
    """Like `map`, with at most `workers + ahead` results made before they are asked for."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Out]] = deque()
    try:
        for value in inputs:
            pending.append(pool.submit(function, value))
            if len(pending) > workers + ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
