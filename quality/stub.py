"""Runs the binary on a copy of a real history, with a model that only keeps its prompts."""

import json
import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from quality.fields import Fields
from quality.model import HarnessError
from quality.scratch import SETTINGS

POLICY = """\
[review]
required = ["stub"]
judge = false
axes = ["standards"]

[agents.stub]
api = "openai"
model = "stub"
base_url = "http://127.0.0.1:{port}/v1"
"""


class _Server(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.prompts: list[str] = []
        self.lock = threading.Lock()


class _Handler(BaseHTTPRequestHandler):
    """Finds nothing. Its summary is the prompt's index, so that a review can be traced to it."""

    server: _Server

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with self.server.lock:
            index = len(self.server.prompts)
            self.server.prompts.append("\n".join(it["content"] for it in request["messages"]))
        answer = json.dumps({"summary": str(index), "findings": []})
        choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": answer}}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """Keeps quiet."""


@dataclass(frozen=True)
class Stage:
    """A bare repository that borrows another's objects. Its `main` starts at that one's HEAD."""

    binary: str
    folder: Path
    prompts: list[str]

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(self.folder), **SETTINGS}
        return subprocess.run(
            command,
            cwd=self.folder,
            env=env,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )

    def output(self, *command: str) -> str:
        done = self.run(*command)
        if done.returncode != 0:
            raise HarnessError(f"`{' '.join(command)}` failed: {done.stderr.strip()[-400:]}")
        return done.stdout.strip()

    def git(self, *arguments: str) -> str:
        return self.output("git", *arguments)

    def rallygate(self, *arguments: str) -> Fields:
        options = ("--repo", ".", "--policy", "policy.toml", "--json")
        return Fields(json.loads(self.output(self.binary, *arguments, *options)), "the output")


@contextmanager
def stage(binary: Path, repository: Path) -> Iterator[Stage]:
    with TemporaryDirectory() as folder, _Server() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        it = Stage(str(binary.absolute()), Path(folder), server.prompts)
        source = ("-C", str(repository.absolute()), "rev-parse", "--path-format=absolute")
        it.git("init", "--quiet", "--bare", "--initial-branch=main")
        (it.folder / "objects/info/alternates").write_text(it.git(*source, "--git-path", "objects"))
        it.git("update-ref", "refs/heads/main", it.git(*source, "HEAD"))
        (it.folder / "policy.toml").write_text(POLICY.format(port=server.server_port))
        try:
            yield it
        finally:
            server.shutdown()
