"""Serving from a folder, and the Python package."""

import os
import shutil
import statistics
import sys
import time
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import orjson
from books import book
from harness import BINARY, FOLDER, ONE_CORE, ROOT, logitd, saved, seconds, show
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

PREDICT = "/v1/models/m/predict"


def folder(seed: int, _: float) -> None:
    frame, models = book(5000, 20, seed=seed), FOLDER / "models"
    record = orjson.dumps(frame.drop("default").row(0, named=True))
    models.mkdir()
    with logitd(prefix=ONE_CORE) as full:
        dataset = full.upload(saved(frame))
        kinds: list[dict[str, object]] = [{}, {"scorecard": {}}, {"curves": {}}]
        names = [*(f"m{at}" for at in range(9)), "m"]
        for at, name in enumerate(names):
            full.fit(dataset, **kinds[at % len(kinds)])
            (models / f"{name}.json").write_bytes(full.session.get(f"{full.url}/v1/models/m/export").content)
        with logitd(f"--models={models}", prefix=ONE_CORE) as small:
            turns = [[server.per_request(PREDICT, record) for server in (small, full)] for _ in range(3)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    show("one record, from a folder", ours, "the full server", theirs)

    alone = FOLDER / "one-model"
    alone.mkdir()
    shutil.copy(models / "m.json", alone)
    for place, served in ((alone, ["m"]), (models, names)):
        starts = [first_score(place, served, record) for _ in range(21)]
        took, resident, private = map(statistics.median, zip(*starts, strict=True))
        memory = f"{resident:.1f} MiB resident, of which {private:.1f} are not the program's file"
        print(f"{len(served)} in the folder: the first score after {took * 1e3:.1f} ms; {memory}")


def first_score(models: Path, names: list[str], record: bytes) -> tuple[float, float, float]:
    """The seconds from the start of the process, and its MiB once every model has scored."""
    start = time.perf_counter()
    with logitd(f"--models={models}") as server:
        connection, times = HTTPConnection("127.0.0.1", server.port), []
        for name in names:
            connection.request("POST", f"/v1/models/{name}/predict", record)
            assert b"probability" in connection.getresponse().read()
            times.append(time.perf_counter() - start)
        return times[0], server.mebibytes("VmRSS"), server.mebibytes("RssAnon")


def python_package(seed: int, scale: float) -> None:
    sys.path.insert(0, str(ROOT / "clients/python"))
    from logitd import Classifier

    (FOLDER / "logitd").symlink_to(BINARY)
    os.environ["PATH"] = f"{FOLDER}{os.pathsep}{os.environ['PATH']}"
    X = book(int(1e6 * scale), 50, seed=seed).to_pandas()
    y = X.pop("default")
    ours = seconds(lambda: Classifier().fit(X, y))
    # On columns as they come, scikit-learn's default solver stops at its limit of iterations.
    peers = {
        "`LogisticRegression()`": LogisticRegression(),
        "that with `newton-cholesky`": LogisticRegression(solver="newton-cholesky"),
        "that after `StandardScaler`": make_pipeline(StandardScaler(), LogisticRegression()),
    }
    for name, peer in peers.items():
        show("`Classifier` on a frame of 1M × 50", ours, name, seconds(partial(peer.fit, X, y), runs=1))
