"""Tesseract, a classical OCR baseline, one process per page."""

import os
import subprocess
from collections.abc import Iterator

from murkbench.errors import MurkbenchError
from murkbench.models.backend_settings import TesseractSettings
from murkbench.models.requests import Recorder, Request
from murkbench.models.specs import Model
from murkbench.models.tesseract_install import installed_tesseract
from murkbench.store.journal import Response
from murkbench.threads import map_ahead


def serve(models: list[Model], requests: Iterator[Request], recorder: Recorder, threads: int) -> None:
    (model,) = models
    settings = model.settings
    assert isinstance(settings, TesseractSettings)
    if (installed := installed_tesseract(settings.model)) != model.identity["version"]:
        raise MurkbenchError(
            f"this study is locked to {model.identity['version']}, and this machine has {installed}. "
            "Install that one, or move on with --update-lock."
        )
    command = ["tesseract", "stdin", "stdout", "-l", settings.model, "--psm", str(settings.page_segmentation)]
    # Pages in parallel are quicker than Tesseract's own threads.
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}

    def transcribe(request: Request) -> None:
        results = [subprocess.run(command, input=png, capture_output=True, env=environment) for png in request.pngs]
        if failed := next((result for result in results if result.returncode), None):
            recorder.failed(request, f"status {failed.returncode}: {failed.stderr.decode(errors='replace')[-300:]}")
        else:
            text = "\n".join(result.stdout.decode(errors="replace") for result in results)
            recorder.answered({request: Response(text, "stop", None, None)})

    for _ in map_ahead(transcribe, requests, threads, ahead=threads):
        pass
