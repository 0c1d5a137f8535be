"""Processes that stop when they are told to, or when the one that they work for has gone."""

import contextlib
import os
import signal
import threading
import time

import psutil

_POLL_SECONDS = 0.05


def stop_with(pid: int) -> None:
    """From now on, this process gets SIGTERM once another one of this host has ended."""

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def interrupt_on_sigterm() -> None:
    """Have SIGTERM do what Ctrl-C does at a terminal: stop this process, and those of its group that it started."""

    def interrupt(number: int, frame: object) -> None:
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(OSError, psutil.Error):
                if os.getpgid(child.pid) == os.getpgrp():
                    child.terminate()
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, interrupt)
