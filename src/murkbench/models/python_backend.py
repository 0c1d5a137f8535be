"""A model that is a function of the user's: it takes a list of requests, and gives a text for each."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from murkbench.datasets.items import listing
from murkbench.errors import MurkbenchError
from murkbench.models.backend_settings import PythonSettings
from murkbench.models.batching import FittingBatcher
from murkbench.models.requests import Recorder, Request
from murkbench.models.specs import Model
from murkbench.plugins.code import blaming, check_call
from murkbench.store.journal import Response

Answering = Callable[[list[Request]], Any]


def serve(models: list[Model], requests: Iterator[Request], recorder: Recorder, threads: int) -> None:
    (model,) = models
    if model.code is None:
        raise MurkbenchError("it is an `object` in the memory of a Python program, so only `Study.run` can ask it")
    load = model.code.load()
    check_call(load, 0, model.arguments.given)
    with blaming(model.code.label):
        answer = load(**model.arguments.given)
    if not callable(answer):
        raise MurkbenchError(f"{model.code.label} must give a function of a list of requests, not {answer!r:.60}")
    model.arguments.verify()
    serve_with(answer, models, requests, recorder, threads)


def serve_with(
    answer: Answering, models: list[Model], requests: Iterator[Request], recorder: Recorder, threads: int
) -> None:
    """Ask a function that is loaded already."""
    settings = models[0].settings
    assert isinstance(settings, PythonSettings)
    ask = functools.partial(_ask, answer, settings, recorder)
    batcher = FittingBatcher(settings.batch_size, recorder)
    for batch in batcher.batches(requests):
        batcher.settle(batch, ask, recorder.failed)


def _ask(answer: Answering, settings: PythonSettings, recorder: Recorder, batch: list[Request]) -> str | None:
    """Record a batch's answers, or give the cause of its failure."""
    subject = listing([request.label for request in batch], 3)
    try:
        with blaming(settings.model, subject):
            texts = answer(list(batch))
            texts = list(texts) if isinstance(texts, Iterator | np.ndarray) else texts
    except MurkbenchError as error:
        if len(batch) == 1 and not settings.tolerate_failures:
            raise
        return str(error)
    if not isinstance(texts, list | tuple):
        raise MurkbenchError(f"{settings.model} gave {texts!r:.60} and not a list of texts, for {subject}")
    if len(texts) != len(batch):
        raise MurkbenchError(f"{settings.model} gave {len(texts)} texts for {len(batch)} requests: {subject}")
    given = dict(zip(batch, texts, strict=True))
    recorder.answered({each: Response(text, None, None, None) for each, text in given.items() if isinstance(text, str)})
    for request, text in given.items():
        if not isinstance(text, str):
            fault = f"{settings.model} gave {text!r:.60} and not a text"
            if not settings.tolerate_failures:
                raise MurkbenchError(f"{fault}, for {request.label}")
            recorder.failed(request, fault)
    return None
