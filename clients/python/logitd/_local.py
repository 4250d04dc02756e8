"""The `logitd` program on this machine."""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from ._client import Client, rows_to_score
from ._errors import Error
from ._frames import Frame, from_arrow

SOME_ROWS_REFUSED = 3


@contextmanager
def private_server() -> Iterator[Client]:
    """A server on loopback that only this client can use. It ends with the block, and its data is deleted."""
    key = secrets.token_hex(32)
    with tempfile.TemporaryDirectory(prefix="logitd-") as folder:
        command = [_program(), "serve", "--listen=127.0.0.1:0", f"--data-dir={folder}"]
        environment = _environment() | {"LOGITD_ADMIN_KEY": key}
        with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            try:
                yield Client(_logged_url(process), key)
            finally:
                process.kill()


def predict(export: str, frame: Frame) -> Frame:
    """Scores a frame with a model's JSON export, and no server."""
    with tempfile.TemporaryDirectory(prefix="logitd-") as folder:
        model = Path(folder, "model.json")
        model.write_text(export, encoding="utf-8")
        rows = Path(folder, "rows.arrow")
        with rows.open("wb") as file:
            file.writelines(rows_to_score(frame))
        command = [_program(), "predict", str(model), str(rows), "--format=parquet"]
        done = subprocess.run(command, env=_environment(), stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode not in (0, SOME_ROWS_REFUSED):
        raise Error("invalid_file", done.stderr.decode().removeprefix("error: ").strip())
    return from_arrow(pa.parquet.read_table(pa.BufferReader(done.stdout)), like=frame)


def _program() -> str:
    if found := shutil.which("logitd"):
        return found
    raise Error("unavailable", "there is no logitd on the PATH; install it, or give the url of a server")


def _environment() -> dict[str, str]:
    """The user's own settings could point a private server at a shared database."""
    return {name: value for name, value in os.environ.items() if not name.startswith("LOGITD_")}


def _logged_url(process: "subprocess.Popen[bytes]") -> str:
    """The server chooses its port, and says which in its log."""
    line = b""
    for line in process.stderr or ():
        if line.startswith(b"{") and (url := json.loads(line).get("url")):
            return str(url)
    raise Error("unavailable", f"logitd did not start: {line.decode().strip()}")
