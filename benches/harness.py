"""Servers on loopback, and clocks."""

import json
import os
import re
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import requests

ROOT = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("LOGITD", str(ROOT / "target/release/logitd"))
ONE_CORE = ("taskset", "-c", "0")
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)


def seconds(work: Callable[[], object], runs: int = 3) -> float:
    """The median."""
    found = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        found.append(time.perf_counter() - start)
    return statistics.median(found)


def show(case: str, ours: float, peer: str, theirs: float) -> None:
    def spell(value: float) -> str:
        unit, scale = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
        return f"{value * scale:.3g} {unit}"

    print(f"| {case} | {spell(ours)} | {peer} | {spell(theirs)} | {theirs / ours:.2f} |", flush=True)


def saved(frame: pl.DataFrame) -> Path:
    frame.write_csv(FOLDER / "book.csv")
    return FOLDER / "book.csv"


class Server:
    def __init__(self, process: subprocess.Popen[bytes], port: int) -> None:
        self.process, self.port, self.url = process, port, f"http://127.0.0.1:{port}"
        self.session, started = requests.Session(), time.perf_counter()
        self.session.headers["Authorization"] = "Bearer key-for-benchmarks"
        while True:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            assert process.poll() is None, "the server did not start"
            time.sleep(0.001)
        self.startup = time.perf_counter() - started

    def call(self, method: str, path: str, body: object = None) -> Any:
        response = self.session.request(method, self.url + path, json=body)
        assert response.ok, response.text
        return response.json() if response.headers.get("content-type") == "application/json" else None

    def send(self, path: str, file: Path) -> Path:
        command = [
            "curl",
            "-sSf",
            "-X",
            "POST",
            "-H",
            "Expect:",
            "-H",
            "Authorization: Bearer key-for-benchmarks",
            "-T",
            str(file),
        ]
        subprocess.run([*command, "-o", str(FOLDER / "answer"), self.url + path], check=True)
        return FOLDER / "answer"

    def upload(self, file: Path) -> str:
        if file.stat().st_size < 1 << 20:  # where starting curl would be most of the time
            return str(self.session.post(f"{self.url}/v1/datasets", file.read_bytes()).json()["id"])
        return str(json.loads(self.send("/v1/datasets", file).read_text())["id"])

    def fit(self, dataset: str, **options: object) -> float:
        """Makes `m` live, and returns its loss."""
        body = {"dataset": dataset, "target": "default", "promote": True, "breaking": True} | options
        job = self.call("POST", "/v1/models/m/fit?wait=3000", body)
        assert job["state"] == "succeeded", job
        return float(job["progress"]["loss"])

    def mebibytes(self, field: str) -> float:
        return memory(self.process.pid, field)

    def per_request(self, path: str, body: bytes, headers: dict[str, str] | None = None) -> float:
        """Seconds, under wrk on the second core."""
        (FOLDER / "body").write_bytes(body)
        (FOLDER / "post.lua").write_text(f'wrk.method, wrk.body = "POST", io.open("{FOLDER}/body", "rb"):read("*a")')
        command = ["taskset", "-c", "1", "wrk", "-t1", "-c32", "-d2s", "-s", str(FOLDER / "post.lua"), self.url + path]
        for name, value in ({"Content-Type": "application/json"} | (headers or {})).items():
            command += ["-H", f"{name}: {value}"]
        output = subprocess.check_output(command, text=True)
        assert "Non-2xx" not in output and "errors" not in output, output
        return 1 / float(re.findall(r"Requests/sec:\s*(\S+)", output)[0])


def memory(process: int, field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def serving(command: Sequence[str]) -> Iterator[Server]:
    """`{port}` in the command is replaced."""
    port = free_port()
    words = [word.replace("{port}", str(port)) for word in command]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(words, cwd=ROOT / "benches", stdout=quiet, stderr=quiet) as process:
        try:
            yield Server(process, port)
        finally:
            process.kill()


@contextmanager
def logitd(*flags: str, prefix: Sequence[str] = (), data: Path | None = None) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as fresh:
        command = [*prefix, BINARY, "serve", "--listen=127.0.0.1:{port}", f"--data-dir={data or fresh}", *flags]
        with serving(command) as server:
            yield server
