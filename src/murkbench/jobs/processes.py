"""Work that holds Python's lock, spread over processes that end with the job."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed

# A forked worker inherits the calls, so their arguments are not copied.
_calls: Sequence[Callable[[], None]] = ()


def run_in_processes(calls: Sequence[Callable[[], None]], processes: int) -> None:
    """Make the calls, at most `processes` at a time. The first error stops the others, and is raised."""
    if min(processes, len(calls)) == 1:
        for call in calls:
            call()
        return
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(min(processes, len(calls)), context, _prepare_worker, (calls,)) as pool:
        try:
            for finished in as_completed([pool.submit(_call, number) for number in range(len(calls))]):
                finished.result()
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


def _prepare_worker(calls: Sequence[Callable[[], None]]) -> None:
    global _calls
    _calls = calls
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _call(number: int) -> None:
    _calls[number]()


def _end_with_parent() -> None:
    """A worker of a killed job would otherwise wait for ever, and hold the job's lease."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
