"""The server as a whole: its footprint, its latency beside heavy work, and its commands."""

import os
import socket
import subprocess
import threading
import time
from collections.abc import Callable

import orjson
from books import book
from harness import BINARY, FOLDER, Server, logitd, saved, seconds


def footprint(seed: int, _: float) -> None:
    with logitd(data=FOLDER / "registry") as server:
        time.sleep(1)
        print(f"| idle | ready in {server.startup * 1e3:.0f} ms, and holds {server.mebibytes('VmRSS'):.0f} MiB |")
        server.fit(server.upload(saved(book(5000, 20, seed=seed))))
        export = server.session.get(f"{server.url}/v1/models/m/export").content
        for _copy in range(9999):
            assert server.session.post(f"{server.url}/v1/models/m/versions", export).ok
    with logitd(data=FOLDER / "registry") as server:
        promote = seconds(lambda: server.call("PUT", "/v1/models/m/aliases/live", {"version": 5000}), 11)
        size = f"ready in {server.startup * 1e3:.0f} ms, and holds {server.mebibytes('VmRSS'):.0f} MiB"
        print(f"| with 10,000 versions | {size}; a promotion takes {promote * 1e3:.1f} ms |")


def latency_during(server: Server, record: bytes, work: Callable[[], object]) -> str:
    """At 1,000 requests a second, timed from when each was due."""
    request = b"POST /v1/models/m@1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (
        len(record),
        record,
    )
    end, waits = time.perf_counter() + 8, []

    def repeat() -> None:
        while time.perf_counter() < end:
            work()

    (heavy := threading.Thread(target=repeat)).start()
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        due = time.perf_counter()
        while (due := due + 1e-3) < end:
            time.sleep(max(0, due - time.perf_counter()))
            connection.sendall(request)
            assert b"probability" in connection.recv(4096)
            waits.append(time.perf_counter() - due)
    heavy.join()
    waits.sort()
    return f"median {waits[len(waits) // 2] * 1e3:.2f} ms, 99th percentile {waits[len(waits) * 99 // 100] * 1e3:.2f} ms"


def latency(seed: int, scale: float) -> None:
    file = saved(frame := book(int(1e6 * scale), 50, seed=seed))
    record = orjson.dumps(frame.row(0, named=True))
    with logitd() as server:
        server.fit(dataset := server.upload(file))
        # A virtual machine stalls while it hands back the memory that earlier cases freed.
        os.sync()
        time.sleep(10)
        print(f"| scores beside fits | {latency_during(server, record, lambda: server.fit(dataset))} |")
        print(f"| scores beside uploads | {latency_during(server, record, lambda: server.upload(file))} |")


def large(seed: int, scale: float) -> None:
    """Ten copies of a table have its optimum."""
    small, tenfold = saved(book(int(1e6 * scale), 50, seed=seed)), FOLDER / "tenfold.csv"
    header, rows = small.read_bytes().split(b"\n", 1)
    with tenfold.open("wb") as file:
        file.writelines([header + b"\n", *[rows] * 10])
    os.sync()
    with logitd("--memory-limit=512MiB") as server:
        losses: list[float] = []
        one = seconds(lambda: losses.append(server.fit(server.upload(small))))
        ten = seconds(lambda: losses.append(server.fit(server.upload(tenfold))))
        assert max(losses) - min(losses) < 1e-12
        print(f"| 10M × 50 under 512 MiB | {ten:.1f} s, which is {ten / one:.1f} times 1M rows |")


def shared_state(seed: int, scale: float) -> None:
    """On whatever LOGITD_DATABASE_URL and LOGITD_STORAGE_URL name, which must be empty."""
    with logitd() as server:

        def case(rows: int, runs: int) -> None:
            file = saved(book(rows, 50, seed=seed))
            upload, dataset = seconds(lambda: server.upload(file), runs), server.upload(file)
            print(
                f"| {rows:,} × 50 | {upload * 1e3:.0f} ms | {seconds(lambda: server.fit(dataset), runs) * 1e3:.0f} ms |"
            )

        case(1000, 21)
        case(int(1e6 * scale), 3)


def commands(seed: int, _: float) -> None:
    small, wide = FOLDER / "small.csv", FOLDER / "wide.csv"
    book(1000, 8, [3], seed).write_csv(small)
    book(20_000, 20, [481], seed).write_csv(wide)
    lines = [
        "fit FILE --target default --name NAME",
        "predict NAME FILE",
        "evaluate NAME FILE",
        "models",
        "promote NAME@1",
    ]
    lines += ["jobs", "report NAME", *(f"export NAME --format {form}" for form in ("json", "sql", "pmml"))]
    with logitd() as server:

        def took(line: str, name: str) -> str:
            words = [
                BINARY,
                *line.replace("NAME", name).replace("FILE", f"{FOLDER}/{name}.csv").split(),
                "--url",
                server.url,
            ]
            return f"{seconds(lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL), 5) * 1e3:.0f} ms"

        for line in lines:
            print(f"| `{line}` | {took(line, 'small')} | {took(line, 'wide')} |")
