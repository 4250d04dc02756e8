"""The decision log: scoring with it on, looking a key up among ten million, joining a million outcomes, and erasing."""

import itertools
import os
import random
import re
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np
import orjson
import polars as pl
from books import book
from harness import FOLDER, Server, logitd, saved, seconds

PREDICT = "/v1/models/m/predict"
LOG = {"key": "id", "days": 760}
MEMORY_MIB = 256


def with_keys(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    return frame.with_columns(id=pl.format("A-{}", pl.int_range(first, first + len(frame))))


def sync_seconds() -> float:
    """What this disk takes to make an append durable, which no logged answer can beat."""
    with (FOLDER / "synced").open("wb", buffering=0) as file:

        def append() -> None:
            file.write(bytes(8000))
            os.fsync(file.fileno())

        return seconds(append, 201)


def logged_scoring(seed: int, _: float) -> None:
    """The server shares both cores with wrk, since the log has threads of its own."""
    frame = book(5000, 20, seed=seed)
    records = with_keys(frame.drop("default").head(1000), 0).to_dicts()
    print(f"| one append and sync | {sync_seconds() * 1e3:.2f} ms |")
    with logitd() as server:
        server.fit(server.upload(saved(frame)), cutoff=0.1)
        for name, body, count in [
            ("one record", orjson.dumps(records[0]), 1),
            ("batches", orjson.dumps(records), 1000),
        ]:
            unlogged, logged = [], []
            for _turn in range(3):
                unlogged.append(count / server.per_request(PREDICT, body))
                server.call("PUT", "/v1/models/m/log", LOG)
                logged.append(count / server.per_request(PREDICT, body))
                server.call("DELETE", "/v1/models/m/log")
                # A look-up waits until the journal is stored, so that work does not slow the next turn.
                server.call("GET", "/v1/models/m/decisions/nobody")
            off, on = statistics.median(unlogged), statistics.median(logged)
            print(f"| {name} | {on:,.0f} records a second, which is {on / off:.2f} of {off:,.0f} without the log |")


def wait_until_merged(data: os.PathLike[str]) -> None:
    def listing() -> bytes:
        return subprocess.run(["find", data, "-name", "*.segment*"], capture_output=True).stdout

    before = None
    while (now := listing()) != before:
        before = now
        time.sleep(6)


def look_up(server: Server, key: int) -> float:
    start = time.perf_counter()
    found = server.call("GET", f"/v1/models/m/decisions/A-{key}")["items"]
    assert len(found) == 1
    return time.perf_counter() - start


def kept_decisions(seed: int, scale: float) -> None:
    frame = book(int(1e6 * scale), 20, seed=seed)
    total = 10 * len(frame)
    data = FOLDER / "decisions"
    with logitd(data=data) as server:
        server.fit(server.upload(saved(frame.head(20_000))), cutoff=0.1)
        server.call("PUT", "/v1/models/m/log", LOG)
        for first in range(0, total, len(frame)):
            server.send(PREDICT + "/file?monitor=true", saved(with_keys(frame, first)))
            look_up(server, first)
        wait_until_merged(data)
    stored_bytes = sum(path.stat().st_size for path in data.rglob("*.segment*"))
    print(f"| {total:,} decisions of 20 numbers | {stored_bytes / total:.0f} bytes each |")

    with logitd(f"--memory-limit={MEMORY_MIB}MiB", data=data) as server:
        first_wait = look_up(server, 0)
        waits = sorted(look_up(server, key) for key in random.Random(seed).sample(range(total), 100))
        typical = f"median {waits[50] * 1e3:.1f} ms, slowest of 100 {waits[-1] * 1e3:.1f} ms"
        print(f"| a look-up | {typical}; the first after a start {first_wait * 1e3:.0f} ms |")

        keys = np.random.default_rng(seed).choice(total, len(frame), replace=False)
        outcomes = saved(frame.select(id=pl.format("A-{}", pl.Series(keys)), default="default"))
        before = server.mebibytes("VmRSS")
        took = seconds(lambda: server.send("/v1/models/m/outcomes", outcomes), 1)
        assert orjson.loads((FOLDER / "answer").read_bytes())["rows"] == len(frame)
        growth = f"growing by {server.mebibytes('VmHWM') - before:.0f} MiB under a limit of {MEMORY_MIB}"
        print(f"| joining {len(frame):,} outcomes | {took:.1f} s, {growth} |")


def erasures(seed: int, scale: float) -> None:
    """What the server writes, by the kernel's count, to erase from three million decisions."""
    frame = book(int(1e6 * scale), 20, seed=seed)
    data = FOLDER / "erasures"
    with logitd(data=data) as server:
        server.fit(server.upload(saved(frame.head(20_000))), cutoff=0.1)
        server.call("PUT", "/v1/models/m/log", LOG)
        for first in range(0, 3 * len(frame), len(frame)):
            server.send(PREDICT + "/file?monitor=true", saved(with_keys(frame, first)))
            look_up(server, first)
        wait_until_merged(data)

        def written_mebibytes() -> float:
            counts = Path(f"/proc/{server.process.pid}/io").read_text()
            return int(re.findall(r"wchar: (\d+)", counts)[0]) / 2**20

        keys = (f"A-{key}" for key in random.Random(seed).sample(range(3 * len(frame)), 1 + 16 * 1000))
        for count, turns in [(1, 1), (1000, 16)]:
            took, alone, with_merges = [], [], []
            for _turn in range(turns):
                some = list(itertools.islice(keys, count))
                before, start = written_mebibytes(), time.perf_counter()
                assert server.call("POST", "/v1/models/m/erasures", {"keys": some})["decisions"] == count
                took.append(time.perf_counter() - start)
                alone.append(written_mebibytes() - before)
                wait_until_merged(data)
                with_merges.append(written_mebibytes() - before)
            cost = f"{statistics.median(took):.2f} s, writing {statistics.median(alone):.1f} MiB"
            merges = f"{statistics.mean(with_merges):.0f} MiB on average and at most {max(with_merges):.0f}"
            print(f"| erasing {count:,} of {3 * len(frame):,} | {cost}; with the merges that follow, {merges} |")
