"""Any OpenAI-compatible chat endpoint, asked from several threads."""

import base64
import json
import os
import random
import threading
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import httpx

from murkbench.errors import MurkbenchError
from murkbench.models.requests import Recorder, Request
from murkbench.models.specs import EndpointSettings, Model
from murkbench.store.journal import Response

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 120
# This many failures with no answer in between mean that the endpoint is down, not unlucky.
_FAILURES_IN_A_ROW = 32


class _RequestError(Exception):
    def __init__(self, cause: str, retry: bool = True, pause: float | None = None) -> None:
        super().__init__(cause)
        self.retry, self.pause = retry, pause


def serve(model: Model, requests: Iterator[Request], recorder: Recorder, threads: int) -> None:
    settings = model.settings
    assert isinstance(settings, EndpointSettings)
    with _client(settings) as client:
        _Workers(settings, client, requests, recorder).run()


def _api_key(settings: EndpointSettings) -> str:
    key = os.environ.get(settings.api_key_env or DEFAULT_KEY_VARIABLE, "").strip()
    if settings.api_key_env and not key:
        raise MurkbenchError(f"the variable that `api_key_env` names, {settings.api_key_env}, is not set")
    return key


def _client(settings: EndpointSettings) -> httpx.Client:
    key = _api_key(settings)
    return httpx.Client(
        headers={"Content-Type": "application/json", **({"Authorization": f"Bearer {key}"} if key else {})},
        timeout=httpx.Timeout(settings.timeout, connect=min(settings.timeout, 20)),
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=settings.concurrency),
        # Clusters often set a proxy, which can't reach this node's own ports.
        trust_env=urlsplit(settings.base_url).hostname not in ("127.0.0.1", "localhost", "::1"),
    )


class _Workers:
    def __init__(
        self,
        settings: EndpointSettings,
        client: httpx.Client,
        requests: Iterator[Request],
        recorder: Recorder,
    ) -> None:
        self._settings, self._client, self._requests, self._recorder = settings, client, requests, recorder
        address, mark, query = settings.base_url.partition("?")
        self._url = f"{address.rstrip('/').removesuffix('/chat/completions')}/chat/completions{mark}{query}"
        self._taking = threading.Lock()
        self._stopped = threading.Event()
        self._errors: list[BaseException] = []
        self._failures_in_a_row = 0

    def run(self) -> None:
        workers = [threading.Thread(target=self._work, daemon=True) for _ in range(self._settings.concurrency)]
        for worker in workers:
            worker.start()
        try:
            for worker in workers:
                worker.join()
        finally:
            # Requests in flight are paid for already, so even after Ctrl-C their answers are recorded.
            self._stopped.set()
            for worker in workers:
                worker.join()
        if self._errors:
            raise self._errors[0]

    def _work(self) -> None:
        try:
            while True:
                with self._taking:
                    request = next(self._requests, None)
                if request is None or self._stopped.is_set():
                    return
                self._settle(request)
        except BaseException as error:
            self._errors.append(error)
            self._stopped.set()

    def _settle(self, request: Request) -> None:
        body = _body(self._settings, request)
        for attempt in range(self._settings.retries + 1):
            try:
                response = self._post(body)
            except _RequestError as error:
                cause = str(error)
                backoff = _FIRST_PAUSE_SECONDS * 2 ** min(attempt, 10) * random.uniform(0.5, 1)
                pause = min(backoff if error.pause is None else error.pause, _LONGEST_PAUSE_SECONDS)
                if not error.retry or attempt == self._settings.retries or self._stopped.wait(pause):
                    self._give_up(request, cause, counts=error.retry)
                    return
            else:
                self._failures_in_a_row = 0
                self._recorder.answered({request: response})
                return

    def _give_up(self, request: Request, cause: str, counts: bool) -> None:
        self._recorder.failed(request, cause)
        self._failures_in_a_row += counts
        if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
            raise MurkbenchError(f"{self._url} failed {_FAILURES_IN_A_ROW} requests in a row: {cause}")

    def _post(self, body: bytes) -> Response:
        try:
            reply = self._client.post(self._url, content=body)
        except httpx.HTTPError as error:
            raise _RequestError(self._redacted(f"{type(error).__name__} at {self._url}: {error}")) from None
        if reply.status_code == 200 and (response := _parse(reply)):
            return response
        cause = f"HTTP {reply.status_code}: {' '.join(self._redacted(reply.text).split())[:300]}"
        if reply.status_code in (401, 403):
            variable = self._settings.api_key_env or DEFAULT_KEY_VARIABLE
            raise MurkbenchError(f"{self._url} refused the key in ${variable}. {cause}")
        if reply.status_code in (404, 405) or reply.is_redirect:
            raise MurkbenchError(f"{self._url} serves no {self._settings.model!r}; check `base_url`. {cause}")
        wait = reply.headers.get("Retry-After", "")
        retry = reply.status_code in (200, 408, 409, 429) or reply.status_code >= 500
        raise _RequestError(cause, retry, float(wait) if wait.replace(".", "", 1).isdecimal() else None)

    def _redacted(self, text: str) -> str:
        key = _api_key(self._settings)
        return text.replace(key, "[key]") if key else text


def _body(settings: EndpointSettings, request: Request) -> bytes:
    assert request.png is not None
    url = f"data:image/png;base64,{base64.b64encode(request.png).decode()}"
    content: list[dict[str, Any]] = [{"type": "image_url", "image_url": {"url": url}}]
    if request.prompt is not None:
        content.append({"type": "text", "text": request.prompt})
    system = [{"role": "system", "content": settings.system}] if settings.system else []
    decoding = request.decoding
    body = {
        "model": settings.model,
        "messages": [*system, {"role": "user", "content": content}],
        "max_tokens": decoding.max_tokens,
        "temperature": decoding.temperature,
        # Said outright, or a server would fill in the model's own default.
        "top_p": decoding.top_p or (1.0 if decoding.sampled else None),
        "top_k": decoding.top_k,
        "seed": request.seed if decoding.sampled else None,
        **settings.extra_body,
    }
    return json.dumps({name: value for name, value in body.items() if value is not None}).encode()


def _parse(reply: httpx.Response) -> Response | None:
    """None unless the model itself answered. An empty answer or a refusal is an answer."""
    try:
        content = reply.json()
        choice, usage = content["choices"][0], content.get("usage") or {}
        message, finish_reason = choice["message"], choice.get("finish_reason")
        text = message.get("content")
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        if finish_reason in ("error", "abort") or choice.get("error") or (text is None and not finish_reason):
            return None
        text = text or message.get("refusal") or ""
        tokens = usage.get("prompt_tokens"), usage.get("completion_tokens")
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return Response(text, finish_reason, *tokens) if isinstance(text, str) else None
