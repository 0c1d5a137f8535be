"""Any OpenAI-compatible chat endpoint."""

import io
import os
from collections.abc import Iterator
from urllib.parse import urlsplit

from PIL import Image

from murkbench.errors import MurkbenchError
from murkbench.images import decode_image, encode_png, resize
from murkbench.models.chat_format import request_body
from murkbench.models.endpoint import Endpoint, make_client
from murkbench.models.requests import Recorder, Request
from murkbench.models.specs import EndpointSettings, Model
from murkbench.store.journal import Response

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"


def serve(model: Model, requests: Iterator[Request], recorder: Recorder, threads: int) -> None:
    settings = model.settings
    assert isinstance(settings, EndpointSettings)
    variable = settings.api_key_env or DEFAULT_KEY_VARIABLE
    key = os.environ.get(variable, "").strip()
    if settings.api_key_env and not key:
        raise MurkbenchError(f"the variable that `api_key_env` names, {variable}, is not set")
    if not (key.isascii() and key.isprintable()):
        raise MurkbenchError(f"${variable} holds a line break or another character that no key has")
    url = f"{settings.base_url.rstrip('/').removesuffix('/chat/completions')}/chat/completions"
    with make_client(settings, key, local=urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")) as client:
        _RemoteEndpoint(settings, client, url, key, f"the key in ${variable}").serve(requests, recorder)


class _RemoteEndpoint(Endpoint):
    settings: EndpointSettings

    def ask(self, request: Request) -> Response:
        settings, decoding = self.settings, request.decoding
        fields = {
            "model": settings.model,
            "max_tokens": decoding.max_tokens,
            "temperature": decoding.temperature,
            # Said outright, or a server would fill in the model's own default.
            "top_p": decoding.top_p or (1.0 if decoding.sampled else None),
            "top_k": decoding.top_k,
            "seed": request.seed if decoding.sampled else None,
        }
        assert request.png is not None
        image = _as_sent(request.png, settings)
        return self.post(request_body(image, request.prompt, settings.system, fields | settings.extra_body))


def _as_sent(png: bytes, settings: EndpointSettings) -> bytes:
    """The lossless image, unless the config asks for a smaller one."""
    if not (settings.max_image_side or settings.jpeg_quality):
        return png
    pixels = decode_image(png)
    if settings.max_image_side and max(pixels.shape[:2]) > settings.max_image_side:
        pixels = resize(pixels, settings.max_image_side)
    if not settings.jpeg_quality:
        return encode_png(pixels)
    jpeg = io.BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=settings.jpeg_quality)
    return jpeg.getvalue()
