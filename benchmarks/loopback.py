"""A chat endpoint in a process of its own, with a fixed delay and a number of slots, that says how busy they were."""

import asyncio
import json
import subprocess
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx
from synthetic import sentences


@contextmanager
def endpoint(delay: float = 0, slots: int = 1000) -> Iterator[str]:
    with subprocess.Popen([sys.executable, __file__, str(delay), str(slots)], stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        finally:
            server.terminate()


def usage(url: str) -> dict[str, float]:
    """`requests` so far, and the share of the slots' time that was `busy` from the first to the last."""
    return httpx.get(url, trust_env=False).json()


async def _serve(delay: float, slots: int) -> None:
    free, spans, captions = asyncio.Semaphore(slots), [], sentences(20_000, 1)

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while line := await reader.readline():
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            if line.startswith(b"GET"):
                span = max(end for _, end in spans) - min(start for start, _ in spans) if spans else 1
                reply = {"requests": len(spans), "busy": len(spans) * delay / slots / span}
            else:
                body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                async with free:
                    start = time.perf_counter()
                    await asyncio.sleep(delay)
                    spans.append((start, time.perf_counter()))
                message = {"role": "assistant", "content": captions[zlib.crc32(body[-20_000:]) % len(captions)]}
                reply = {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
            data = json.dumps(reply).encode()
            writer.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(data) + data
            )

    async def handle_until_killed(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            await handle(reader, writer)

    server = await asyncio.start_server(handle_until_killed, "127.0.0.1", 0, limit=2**22, backlog=256)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(float(sys.argv[1]), int(sys.argv[2])))
