"""A `vllm serve` of one job's own. vLLM pins its own torch, so it is only ever a subprocess."""

import json
import os
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from pathlib import Path

import httpx

from murkbench.errors import MurkbenchError
from murkbench.models.endpoint import make_client
from murkbench.models.specs import Model, VllmSettings

_LOG_LINES_SHOWN = 30
# A socket's path holds about 100 bytes, and a cluster's TMPDIR can be long.
_LONGEST_SOCKET_FOLDER = 70


class Server:
    """Started on construction. `stop` may be called any number of times."""

    def __init__(self, model: Model, settings: VllmSettings) -> None:
        self._settings = settings
        short = len(os.fsencode(tempfile.gettempdir())) < _LONGEST_SOCKET_FOLDER
        self._folder = Path(tempfile.mkdtemp(prefix="murkbench-", dir=None if short else "/tmp"))
        # The name is new for each job, which tells this server from another job's on the same port.
        self.name, self.key = f"murkbench-{secrets.token_hex(4)}", secrets.token_urlsafe(24)
        self.model_name = "adapter" if model.adapter else self.name
        path = str(self._folder / "socket") if settings.listen == "socket" else None
        port = None if path else _free_port()
        self.url = f"http://127.0.0.1:{port}" if port else "http://vllm"
        self.client = make_client(settings, self.key, local=True, socket=path)
        address = ["--uds", path] if path else ["--host", "127.0.0.1", "--port", str(port)]
        command = shlex.split(settings.command) if isinstance(settings.command, str) else settings.command
        command = [str(Path(word).expanduser()) if word.startswith("~") else word for word in command]
        arguments = [*command, "serve", *self._arguments(model), *settings.server_args, *address]
        # The engine's own sockets stay on loopback too. The key is kept off the command line, which all can read.
        private = {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo", "VLLM_NO_USAGE_STATS": "1"}
        print(f"starting {shlex.join(arguments)}", file=sys.stderr, flush=True)
        self._process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("supervisor.py"), *arguments],
            env=private | os.environ | {"VLLM_API_KEY": self.key},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
        self._log: deque[str] = deque(maxlen=_LOG_LINES_SHOWN)
        self._logger = threading.Thread(target=self._copy_log, daemon=True)
        self._logger.start()

    def wait_until_ready(self) -> int:
        """Gives the model's context length."""
        deadline = time.monotonic() + self._settings.startup_timeout
        while time.monotonic() < deadline:
            self.check_alive()
            try:
                self.client.get(f"{self.url}/health", timeout=5).raise_for_status()
                served = self.client.get(f"{self.url}/v1/models", timeout=5).raise_for_status().json()["data"]
                return int(next(entry for entry in served if entry["id"] == self.name)["max_model_len"])
            except (httpx.HTTPError, ValueError, LookupError, StopIteration):
                time.sleep(0.25)
        raise self._failure(f"was not up after {self._settings.startup_timeout:g} s (`startup_timeout`)")

    def check_alive(self) -> None:
        if (status := self._process.poll()) == 127:
            raise self._failure("could not be started. Install it apart from murkbench, and name it in `command`")
        if status is not None:
            raise self._failure(f"stopped with status {status}")

    def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._process.wait()
        self._logger.join(timeout=5)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _arguments(self, model: Model) -> list[str]:
        settings, checkpoint = self._settings, model.checkpoint
        assert checkpoint
        options = {
            "--served-model-name": self.name,
            "--revision": checkpoint.commit,
            "--tokenizer-revision": checkpoint.commit,
            "--dtype": settings.dtype,
            "--max-model-len": settings.max_model_len,
            "--tensor-parallel-size": max(settings.gpus, 1),
            # Otherwise the checkpoint's generation config fills in whatever a request leaves out.
            "--generation-config": "vllm",
            "--mm-processor-kwargs": json.dumps(settings.processor) if settings.processor else None,
        }
        if settings.chat_template:
            (self._folder / "template.jinja").write_text(settings.chat_template, "utf-8")
            options["--chat-template"] = str(self._folder / "template.jinja")
        if model.adapter:
            options["--lora-modules"] = f"{self.model_name}={model.adapter.folder()}"
        words = [str(word) for option in options.items() if option[1] is not None for word in option]
        return [checkpoint.location, *words, *(["--enable-lora"] if model.adapter else [])]

    def _copy_log(self) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            for raw in output:
                line = raw.decode(errors="replace").replace(self.key, "[key]").rstrip()
                self._log.append(line[:500])
                print(line, file=sys.stderr, flush=True)

    def _failure(self, what: str) -> MurkbenchError:
        self.stop()
        return MurkbenchError(f"vLLM {what}. The end of its log:" + "".join(f"\n  {line}" for line in self._log))


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
