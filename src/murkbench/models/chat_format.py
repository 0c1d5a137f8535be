"""The bodies of a chat completion's request and reply."""

import io
import json
import math
import re
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import pybase64
from PIL import Image

from murkbench.images import decode_image, encode_png, resize
from murkbench.models.backend_settings import EndpointSettings
from murkbench.models.specs import ModelSettings
from murkbench.store.journal import Response

# Random, so that no prompt holds it.
_IMAGE_MARK = uuid.uuid4().hex
_THOUGHT_FIELDS = ("reasoning", "reasoning_content", "reasoning_details", "thinking")
_FINISH_FIELDS = ("finish_reason", "finishReason", "native_finish_reason")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_LONGEST_COUNT = 12


def request_body(
    images: Sequence[bytes], parts: Sequence[str | int], system: str | None, fields: Mapping[str, Any]
) -> bytes:
    """`parts` are texts, and indexes into `images`. A field set to None is left out."""
    image = {"type": "image_url", "image_url": {"url": _IMAGE_MARK}}
    content = [{"type": "text", "text": part} if isinstance(part, str) else image for part in parts]
    messages = [*([{"role": "system", "content": system}] if system else []), {"role": "user", "content": content}]
    body = json.dumps({"messages": messages} | {name: value for name, value in fields.items() if value is not None})
    # Base64 needs no escaping, and the JSON encoder would take longer over it than all the rest of a request.
    first, *after_images = body.encode().split(_IMAGE_MARK.encode())
    pieces = [first]
    for index, after in zip((part for part in parts if isinstance(part, int)), after_images, strict=False):
        kind = b"png" if images[index].startswith(b"\x89PNG") else b"jpeg"
        pieces += [b"data:image/%s;base64," % kind, pybase64.b64encode(images[index]), after]
    return b"".join(pieces)


def image_as_sent(png: bytes, settings: ModelSettings) -> bytes:
    """The bytes that an endpoint gets: the lossless image, unless the config asks for a smaller one."""
    if not isinstance(settings, EndpointSettings) or not (settings.max_image_side or settings.jpeg_quality):
        return png
    pixels = decode_image(png)
    if settings.max_image_side and max(pixels.shape[:2]) > settings.max_image_side:
        pixels = resize(pixels, settings.max_image_side)
    if not settings.jpeg_quality:
        return encode_png(pixels)
    jpeg = io.BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=settings.jpeg_quality)
    return jpeg.getvalue()


def parse_reply(reply: bytes) -> Response | None:
    """None unless it is a chat completion that ran to an end. An empty answer or a refusal is an answer.

    The reply has been billed, so a flaw in its usage, its log-probabilities or a character does not lose it.
    """
    try:
        content = json.loads(reply.decode("utf-8-sig", errors="replace"), strict=False)
        choice = content["choices"][0]
        message = choice.get("message") or {}
        text, has_thought = _text(message)
        finish_reason = _finish_reason(choice)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    if has_thought and not text and not finish_reason:
        finish_reason = "length"
    usage = content["usage"] if isinstance(content.get("usage"), dict) else {}
    tokens = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    response = Response(text or "", finish_reason, *tokens, _logprobs(choice))
    # A reply that a filter or the limit stopped may have no message.
    if response.filtered or response.cut_off:
        return response
    has_failed = str(finish_reason).lower() in ("error", "abort") or choice.get("error")
    return None if has_failed or not message or (text is None and not finish_reason) else response


def _text(message: Mapping[str, Any]) -> tuple[str | None, bool]:
    """The answer without any thoughts that are given apart, and whether there are such."""
    text = message.get("content")
    has_thought = any(message.get(field) for field in _THOUGHT_FIELDS)
    if isinstance(text, list):
        has_thought |= any(part.get("type") in _THOUGHT_FIELDS for part in text)
        text = "".join(part["text"] for part in text if part.get("type") == "text")
    if not text and message.get("refusal"):
        text = message["refusal"]
    # A reply that is cut inside a character can end in half of a surrogate pair, which no file can hold.
    return None if text is None else _HALF_A_CHARACTER.sub("\ufffd", text), has_thought


def _finish_reason(choice: Mapping[str, Any]) -> str | None:
    """As it is spelled. A gateway gives its own and the provider's, and either may tell of a filter or a limit."""
    reasons = [reason for field in _FINISH_FIELDS if isinstance(reason := choice.get(field), str) and reason]
    ends = [Response("", reason, None, None) for reason in reasons]
    unusual = [end for end in ends if end.filtered] or [end for end in ends if end.cut_off]
    return next((end.finish_reason for end in unusual or ends), None)


def _count(value: object) -> int | None:
    text = str(value).removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < _LONGEST_COUNT else None


def _logprobs(choice: Mapping[str, Any]) -> tuple[float, ...] | None:
    try:
        values = tuple(float(token["logprob"]) for token in choice["logprobs"]["content"])
    except (ValueError, LookupError, TypeError):
        return None
    return values if values and all(map(math.isfinite, values)) else None
