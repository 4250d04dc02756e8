"""One hostile score key against three replicas behind nginx, while another key scores single records.

    "$(tests/system/venv)/bin/python" tests/system/soak.py [--seconds 120] [--wrong-key]

It fails unless every single record is answered, their 99th percentile stays within 5 times the idle one, each replica
grows by no more than its memory limit and 100 MiB, and drift counts no record that was not answered. It measures time,
so it needs a quiet machine and is not one of the tests. Everything runs on loopback.
"""

import argparse
import gzip
import http.client
import json
import multiprocessing
import os
import socket
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from servers import APPLICANT, LOANS, Logitd, Nginx, Postgres

ADMIN, HONEST, HOSTILE = (f"{name}-key-for-the-soak" for name in ("admin", "honest", "hostile"))
LIMIT_MIB, ALLOWANCE_MIB = 128, 100
WIDE_VERSIONS = 40
WIDE_RECORD = {"x" * 500 + str(at): 0 for at in range(1000)}
BATCH_ROWS = 100_000
PREDICT, PREDICT_FILE = "/v1/models/m/predict", "/v1/models/m/predict/file"

Attack = Callable[[], str]


class Hostile:
    """Each attack makes one request, and returns how it ended."""

    def __init__(self, port: int, key: str) -> None:
        self.port = port
        self.key = key
        self.turn = 0
        record = APPLICANT | {f"x{at}": 0 for at in range(5000)}
        header, full = (",".join(map(str, cells)) + "\n" for cells in (record, record.values()))
        self.wide_file = (header + full * 100 + "1\n" * 500_000).encode()
        row = b'41,52000,0.3,0,rent,"' + b'""a' * 1000 + b'"\n'
        self.long_file = gzip.compress((",".join(APPLICANT) + ",note\n").encode()) + gzip.compress(row * 4000) * 300
        self.batch = json.dumps([APPLICANT] * BATCH_ROWS).encode()
        self.bomb = gzip.compress(b" " * (100 << 20))
        self.wide_record = json.dumps(WIDE_RECORD).encode()

    def send(self, path: str, body: bytes, length: int | None = None, headers: str = "") -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.key}\r\n{headers}"
        with suppress(OSError):  # it may be refused before it is all sent
            connection.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode())
            connection.sendall(body)
        return connection

    def status(self, path: str, body: bytes, headers: str = "") -> str:
        with self.send(path, body, headers=headers) as connection:
            try:
                response = http.client.HTTPResponse(connection)
                response.begin()
                while response.read(1 << 18):
                    pass
            except (OSError, http.client.HTTPException):
                return "cut off"
            return str(response.status)

    def leave_after(self, seconds: float, path: str, body: bytes, length: int | None = None) -> str:
        with self.send(path, body, length):
            time.sleep(seconds)
        return "hung up"

    def wide_header(self) -> str:
        return self.status(PREDICT_FILE, self.wide_file)

    def abandoned_file(self) -> str:
        return self.leave_after(1, PREDICT_FILE + "?explain=true", self.long_file)

    def stalled_file(self) -> str:
        return self.leave_after(5, PREDICT_FILE, self.wide_file, length=1 << 30)

    def large_batch(self) -> str:
        return self.status(PREDICT, self.batch)

    def unread_answer(self) -> str:
        return self.leave_after(3, PREDICT + "?explain=true&monitor=false", self.batch)

    def gzip_bomb(self) -> str:
        return self.status(PREDICT, self.bomb, "Content-Encoding: gzip\r\n")

    def old_versions(self) -> str:
        self.turn += 1
        return self.status(f"/v1/models/wide@{self.turn % WIDE_VERSIONS + 1}/predict", self.wide_record)


def attack(port: int, key: str, seconds: float) -> dict[str, Counter[str]]:
    """Runs in a process of its own, at a low priority, since a real attacker would use another machine."""
    os.nice(19)
    hostile = Hostile(port, key)
    deadline = time.monotonic() + seconds

    def repeat(step: Attack) -> Counter[str]:
        endings: Counter[str] = Counter()
        while time.monotonic() < deadline:
            endings[step()] += 1
            time.sleep(0.05)
        return endings

    steps = [hostile.wide_header, hostile.abandoned_file, hostile.stalled_file] * 4
    steps += [hostile.large_batch, hostile.unread_answer, hostile.gzip_bomb, hostile.old_versions] * 2
    found: dict[str, Counter[str]] = {}
    with ThreadPoolExecutor(len(steps)) as pool:
        for step, endings in zip(steps, pool.map(repeat, steps), strict=True):
            found.setdefault(step.__name__, Counter()).update(endings)
    return found


def single_records(port: int, seconds: float) -> tuple[list[float], int]:
    """The time that each took, in order of size, and how many failed."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    body = json.dumps(APPLICANT).encode()
    times, failures = [], 0
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        start = time.perf_counter()
        try:
            connection.request("POST", PREDICT, body, {"Authorization": f"Bearer {HONEST}"})
            response = connection.getresponse()
            response.read()
            failures += response.status != 200
        except (OSError, http.client.HTTPException):
            failures += 1
            connection.close()
        times.append(time.perf_counter() - start)
        time.sleep(0.005)
    return sorted(times), failures


def milliseconds(times: list[float], share: float) -> float:
    return 1000 * times[int(share * len(times))]


def deploy(stack: ExitStack) -> tuple[Nginx, list[Logitd]]:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    postgres = Postgres()
    stack.callback(postgres.close)
    (folder / "volume").mkdir()
    flags = [f"--database-url={postgres.url}", f"--storage-url=file://{folder}/volume"]
    flags += [f"--admin-key={ADMIN}", f"--score-key={HONEST},{HOSTILE}", f"--memory-limit={LIMIT_MIB}MiB"]
    replicas = [stack.enter_context(Logitd(folder / str(number), *flags, key=ADMIN)) for number in range(3)]
    front = stack.enter_context(Nginx(folder, replicas, ADMIN))
    front.fit(LOANS)
    coefficients = [{"feature": name, "estimate": 0.5} for name in WIDE_RECORD]
    for _ in range(WIDE_VERSIONS):
        front.json(
            "POST", "/v1/models/wide/versions", json={"intercept": {"estimate": 0}, "coefficients": coefficients}
        )
    return front, replicas


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--wrong-key", action="store_true", help="has every attack refused, to show nginx's own delay")
    options = parser.parse_args()
    seconds = options.seconds
    key = "a-key-that-is-refused" if options.wrong_key else HOSTILE
    with ExitStack() as stack:
        front, replicas = deploy(stack)
        port = int(front.url.rsplit(":", 1)[1])
        idle, idle_failures = single_records(port, seconds / 4)
        before = [replica.status("VmRSS") for replica in replicas]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            attacking = pool.submit(attack, port, key, seconds)
            loaded, failures = single_records(port, seconds)
            endings = attacking.result()
        growth = max(replica.status("VmHWM") - start for replica, start in zip(replicas, before, strict=True)) / 1024
        for replica in replicas:  # each saves its own counts before it answers
            counted = replica.json("GET", "/v1/models/m/drift")["rows"]

    for name, counts in endings.items():
        print(f"{name}: {dict(counts)}")
    for name, times in (("idle", idle), ("under attack", loaded)):
        median, tail = milliseconds(times, 0.5), milliseconds(times, 0.99)
        print(f"{name}: {len(times)} records, p50 {median:.2f} ms, p99 {tail:.2f} ms")
    failures += idle_failures
    slowdown = milliseconds(loaded, 0.99) / milliseconds(idle, 0.99)
    answered = len(idle) + len(loaded) - failures + BATCH_ROWS * endings["large_batch"]["200"]
    checks = {
        f"{failures} single records failed": failures == 0,
        f"the 99th percentile is {slowdown:.1f} times the idle one": slowdown <= 5,
        f"a replica grew by {growth:.0f} MiB under a limit of {LIMIT_MIB}": growth <= LIMIT_MIB + ALLOWANCE_MIB,
        f"drift counted {counted} records, and {answered} were answered": counted == answered,
    }
    for finding, passed in checks.items():
        print("ok  " if passed else "FAIL", finding)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
