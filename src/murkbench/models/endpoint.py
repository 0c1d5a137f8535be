"""Asks an OpenAI-compatible chat endpoint from several threads, with retries and a rate limit."""

import datetime
import email.utils
import itertools
import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future

import httpx

from murkbench.errors import MurkbenchError
from murkbench.models.chat_format import parse_reply
from murkbench.models.requests import Recorder, Request
from murkbench.models.specs import ServedSettings
from murkbench.store.journal import Response

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_BACKOFF_SECONDS = 60
_LONGEST_RETRY_AFTER_SECONDS = 3600
# This many failures with no answer in between mean that the endpoint is down, not unlucky.
_FAILURES_IN_A_ROW = 32


class RequestError(Exception):
    """One request got no answer. `pause` is how long the server asked us to wait."""

    def __init__(self, cause: str, retry: bool = True, pause: float | None = None) -> None:
        super().__init__(cause)
        self.retry, self.pause = retry, pause


class Endpoint:
    """A backend says how one request is asked; this keeps `concurrency` of them in flight."""

    def __init__(
        self, settings: ServedSettings, client: httpx.Client, url: str, secrets: list[str], key_name: str
    ) -> None:
        self.settings, self.client, self.url = settings, client, url
        self._secrets, self._key_name = sorted(filter(None, secrets), key=len, reverse=True), key_name
        self._taking, self._pacing = threading.Lock(), threading.Lock()
        self._stopped = threading.Event()
        self._errors: list[BaseException] = []
        self._failures_in_a_row = 0
        self._next_turn = 0.0

    def ask(self, request: Request) -> Response:
        raise NotImplementedError

    def serve(self, requests: Iterator[Request], recorder: Recorder) -> None:
        finished = [threading.Event() for _ in range(self.settings.concurrency)]
        for event in finished:
            threading.Thread(target=self._work, args=(requests, recorder, event), daemon=True).start()
        try:
            for event in finished:
                event.wait()
        finally:
            # Requests in flight are paid for already, so even after a signal their answers are recorded.
            self._stopped.set()
            self.interrupt()
            for event in finished:
                event.wait()
        if self._errors:
            raise self._errors[0]

    def interrupt(self) -> None:
        """Called when no more requests will be sent, before waiting for those in flight."""

    def post(self, body: bytes) -> Response:
        try:
            reply = _post_within(self.client, self.url, body, self.settings.timeout)
        except (httpx.HTTPError, httpx.StreamError) as error:
            raise RequestError(self._redacted(f"{type(error).__name__} at {self.url}: {error}")) from None
        status = reply.status_code
        if status == 200 and (response := parse_reply(reply.content)):
            return response
        cause = f"HTTP {status}: {' '.join(self._redacted(reply.text).split())[:300]}"
        if status in (401, 403):
            raise MurkbenchError(f"{self._redacted(self.url)} refused {self._key_name}. {cause}")
        if status in (404, 405) or reply.is_redirect:
            raise MurkbenchError(
                f"{self._redacted(self.url)} serves no {self.settings.model!r}; check `base_url`. {cause}"
            )
        if status == 413:
            cause += " To send smaller images, set the model's `max_image_side` or `jpeg_quality`."
        retry = status in (200, 408, 409, 429) or status >= 500
        raise RequestError(cause, retry, _retry_after(reply.headers.get("Retry-After", "")))

    def _work(self, requests: Iterator[Request], recorder: Recorder, finished: threading.Event) -> None:
        try:
            while not self._stopped.is_set():
                with self._taking:
                    request = next(requests, None)
                if request is None:
                    return
                self._settle(request, recorder)
        except BaseException as error:
            self._errors.append(error)
            self._stopped.set()
        finally:
            finished.set()

    def _settle(self, request: Request, recorder: Recorder) -> None:
        pause = 0.0
        for attempt in range(self.settings.retries + 1):
            if self._stopped.wait(pause) or self._stopped.wait(self._wait_for_turn()):
                return
            try:
                response = self.ask(request)
            except RequestError as error:
                failure = error
                if not error.retry:
                    break
                backoff = min(_FIRST_PAUSE_SECONDS * 2 ** min(attempt, 20), _LONGEST_BACKOFF_SECONDS)
                pause = backoff * random.uniform(0.5, 1) if error.pause is None else error.pause
            else:
                self._failures_in_a_row = 0
                recorder.answered({request: response})
                return
        recorder.failed(request, str(failure))
        self._failures_in_a_row += failure.retry
        if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
            raise MurkbenchError(f"{self._redacted(self.url)} failed {_FAILURES_IN_A_ROW} requests in a row: {failure}")

    def _wait_for_turn(self) -> float:
        if not (rate := self.settings.requests_per_minute):
            return 0
        with self._pacing:
            now = time.monotonic()
            turn = max(now, self._next_turn)
            self._next_turn = turn + 60 / rate
        return turn - now

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text


def _post_within(client: httpx.Client, url: str, body: bytes, seconds: float) -> httpx.Response:
    """A whole request in bounded time. httpx bounds only each wait for bytes, so a reply that drips never times out."""
    outcome: Future[httpx.Response] = Future()
    abandoned = threading.Event()

    def post() -> None:
        try:
            with client.stream("POST", url, content=body) as reply:
                raw = b"".join(itertools.takewhile(lambda _: not abandoned.is_set(), reply.iter_raw()))
            outcome.set_result(httpx.Response(reply.status_code, headers=reply.headers, content=raw))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=post, daemon=True).start()
    try:
        return outcome.result(seconds)
    except TimeoutError:
        abandoned.set()
        raise httpx.ReadTimeout(f"no whole reply within the `timeout` of {seconds:g} s") from None


def make_client(settings: ServedSettings, key: str, local: bool, socket: str | None = None) -> httpx.Client:
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=settings.concurrency)
    return httpx.Client(
        headers={"Content-Type": "application/json", **({"Authorization": f"Bearer {key}"} if key else {})},
        timeout=httpx.Timeout(settings.timeout, connect=min(settings.timeout, 20)),
        limits=limits,
        transport=httpx.HTTPTransport(uds=socket, limits=limits) if socket else None,
        # Clusters often set a proxy, which can't reach this node's own ports.
        trust_env=not local,
    )


def _retry_after(header: str) -> float | None:
    """The header holds seconds or a date."""
    try:
        if header.replace(".", "", 1).isdecimal():
            seconds = float(header)
        else:
            seconds = (email.utils.parsedate_to_datetime(header) - datetime.datetime.now(datetime.UTC)).total_seconds()
    except (ValueError, TypeError):
        return None
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER_SECONDS)
