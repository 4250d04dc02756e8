"""What a shadow, a scope and thousands of models cost."""

import re
import statistics
import subprocess
from functools import partial

import orjson
from books import book
from harness import FOLDER, ONE_CORE, Server, logitd, saved, seconds

PREDICT = "/v1/models/m/predict"
KEY = {"Authorization": "Bearer key-for-benchmarks"}
MICROSECONDS = {"us": 1, "ms": 1e3, "s": 1e6}
TURNS = 5


def paced(server: Server, connections: int) -> list[float]:
    """Requests a second, and the median and 99th percentile in µs, when each connection pauses for a millisecond."""
    script = FOLDER / "paced.lua"
    script.write_text((FOLDER / "post.lua").read_text() + "\nfunction delay() return 1 end")
    command = ["taskset", "-c", "1", "wrk", "-t1", f"-c{connections}", "-d2s", "--latency", "-s", str(script)]
    output = subprocess.check_output([*command, server.url + PREDICT], text=True)
    assert "Non-2xx" not in output, output
    waits = [float(wait) * MICROSECONDS[unit] for wait, unit in re.findall(r"(?:50|99)%\s+([\d.]+)(\w+)", output)]
    return [float(re.findall(r"Requests/sec:\s*(\S+)", output)[0]), *waits]


def shadows(seed: int, _: float) -> None:
    """The server and its shadow share one core, and wrk has the other."""
    frame = book(5000, 20, seed=seed)
    with logitd(prefix=ONE_CORE) as server:
        dataset = server.upload(saved(frame))
        server.fit(dataset, cutoff=0.1, l2=0.1)
        server.fit(dataset, cutoff=0.1)
        most = 1 / server.per_request(PREDICT, orjson.dumps(frame.drop("default").row(0, named=True)))
        connections = round(32 * most / 2 / paced(server, 32)[0])
        without, beside, given, dropped = [], [], 0, 0
        for _turn in range(TURNS):
            without.append(paced(server, connections))
            server.call("PUT", "/v1/models/m/shadow", {"version": 1})
            beside.append(paced(server, connections))
            counts = server.call("GET", "/v1/models/m/shadow")
            given, dropped = given + counts["records"], dropped + counts["dropped"]
            server.call("DELETE", "/v1/models/m/shadow")
        for name, turns in [("no shadow", without), ("a shadow", beside)]:
            rate, median, slowest = (statistics.median(each) for each in zip(*turns, strict=True))
            waits = f"median {median:.0f} µs, 99th percentile {slowest:.0f} µs"
            print(f"| {name}, at {rate:,.0f} of {most:,.0f} requests a second | {waits} |")
        print(f"| records that the shadow was given | {given:,}, and {dropped:,} dropped |")


def scopes(seed: int, _: float) -> None:
    frame = book(5000, 20, seed=seed)
    record = orjson.dumps(frame.drop("default").row(0, named=True))
    scoped = {"Authorization": "Bearer key-of-one-team-only"}
    flags = ["--admin-key=key-for-benchmarks", "--admin-key=team:key-of-one-team-only", "--scope=team=cards-*,team=m*"]
    with logitd(*flags, prefix=ONE_CORE) as server:
        server.fit(server.upload(saved(frame)))
        turns = [[1 / server.per_request(PREDICT, record, key) for key in (KEY, scoped)] for _turn in range(TURNS)]
        for name, rates in zip(["a key for everything", "a scoped key"], zip(*turns, strict=True), strict=True):
            print(f"| {name} | {statistics.median(rates):,.0f} requests a second |")


def promotions(seed: int, _scale: float) -> None:
    """On SQLite, or on whatever LOGITD_DATABASE_URL and LOGITD_STORAGE_URL name, which must be empty."""
    model = {"intercept": {"estimate": -2}, "coefficients": [{"feature": "x", "estimate": 1}]}

    def there_and_back(server: Server) -> None:
        for version in (2, 1):
            server.call("PUT", "/v1/models/m0/aliases/live", {"version": version})

    with logitd() as server:
        server.call("POST", "/v1/models/m0/versions", model)
        for first, count in [(0, 50), (50, 5000)]:
            for number in range(first, count):
                server.call("POST", f"/v1/models/m{number}/versions", model)
                server.call("POST", f"/v1/models/m{number}/predict", {"x": 1})
            took = seconds(partial(there_and_back, server), 101) / 2
            print(f"| a promotion among {count:,} live models | {took * 1e3:.2f} ms |")
