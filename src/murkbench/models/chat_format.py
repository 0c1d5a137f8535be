"""The bodies of a chat completion's request and reply."""

import base64
import json
from collections.abc import Mapping, Sequence
from typing import Any

from murkbench.store.journal import Response


def request_body(
    images: Sequence[bytes], parts: Sequence[str | int], system: str | None, fields: Mapping[str, Any]
) -> bytes:
    """`parts` are texts, and indexes into `images`. A field set to None is left out."""
    content = [{"type": "text", "text": part} if isinstance(part, str) else _image_part(images[part]) for part in parts]
    messages = [*([{"role": "system", "content": system}] if system else []), {"role": "user", "content": content}]
    return json.dumps({"messages": messages} | {k: v for k, v in fields.items() if v is not None}).encode()


def _image_part(image: bytes) -> dict[str, Any]:
    kind = "png" if image.startswith(b"\x89PNG") else "jpeg"
    return {"type": "image_url", "image_url": {"url": f"data:image/{kind};base64,{base64.b64encode(image).decode()}"}}


def parse_reply(reply: bytes) -> Response | None:
    """None unless the model itself answered. An empty answer or a refusal is an answer."""
    try:
        content = json.loads(reply)
        choice, usage = content["choices"][0], content.get("usage") or {}
        message, finish_reason = choice.get("message") or {}, choice.get("finish_reason")
        text = message.get("content")
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        # A reply that a filter stopped may have no message. Any other reply without one is not a chat completion.
        if not message and "filter" not in str(finish_reason) and finish_reason != "length":
            return None
        if finish_reason in ("error", "abort") or choice.get("error") or (text is None and not finish_reason):
            return None
        text = text or message.get("refusal") or ""
        tokens = usage.get("prompt_tokens"), usage.get("completion_tokens")
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return Response(text, finish_reason, *tokens) if isinstance(text, str) else None
