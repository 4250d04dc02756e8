"""Writes a new folder of tests/formats with the binary that LOGITD names: python make_formats.py ../formats/4"""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
from servers import APPLICANT, LOANS, Logitd, Postgres, eventually, postgres_program

RECORDS = [
    APPLICANT | {"id": "A-1", "issued": "2022-02-03"},
    {
        "id": "A-2",
        "issued": "2022-06-30",
        "age": 23,
        "income": None,
        "debt_ratio": 0.7,
        "late_payments": 2,
        "housing": "OWN",
    },
]
MODELS = {
    "linear": {"categorical": ["late_payments"], "l2": 0.01, "unseen": "average", "validation": {"holdout": 0.2}},
    "scorecard": {"scorecard": {"round": True}, "reason_codes": {"age": "R1"}, "cutoff": 0.2},
    "curves": {
        "curves": {"trend": {"late_payments": "ascending"}, "pairs": [["age", "debt_ratio"]]},
        "derive": {"debt": "income * debt_ratio", "day": "days_between('2022-01-01', issued)"},
        "where": "age >= 20",
        "points": {},
        "grades": [{"name": "A", "below": 0.1}, {"name": "B"}],
        "cutoff": 0.2,
    },
    "timed": {
        "time": {"start": "issued", "as_of": "2025-01-15", "horizons": [24, 30]},
        "derive": {"w": "1 + age / 50"},
        "weight": "w",
    },
}


def fill(server):
    """Stores one of everything, and returns each model's predictions."""
    dataset = server.upload(pd.read_csv(LOANS).head(800))
    predictions = {}
    for name, options in MODELS.items():
        server.fit(dataset, name, **options)
        answer = server.json("POST", f"/v1/models/{name}/predict?explain=true", json=RECORDS)
        predictions[name] = answer["predictions"]
    server.json("POST", "/v1/models/linear/evaluate", json={"dataset": dataset, "by": "housing"})
    server.json("POST", "/v1/models/scorecard/revise", json={"cutoff": 0.3, "note": "a revision"})
    server.json("PUT", "/v1/models/scorecard/shadow", json={"version": 2})
    server.json("PUT", "/v1/models/curves/log", json={"key": "id", "days": 36_500})
    server.json("POST", "/v1/models/curves/predict", json=[*RECORDS, RECORDS[0] | {"id": "erased"}])
    server.json("DELETE", "/v1/models/curves/decisions/erased")
    server.json("POST", "/v1/models/curves/outcomes?name=outcomes", data="id,default\nA-1,0\nA-2,1\n")
    # Long values make this batch large enough to be encrypted, and the erasure vacates one of its blocks.
    server.json("PUT", "/v1/models/linear/log", json={"key": "id", "days": 36_500})
    batch = [APPLICANT | {"id": key, "age": key, "housing": "tent" * 250} for key in range(300)]
    server.json("POST", "/v1/models/linear/predict", json=batch)
    server.json("DELETE", "/v1/models/linear/decisions/0")
    server.json("DELETE", "/v1/models/linear/log")
    return predictions


def write_outbox(folder, scratch):
    """Counts and a reading wait there while the database is locked."""
    data = scratch / "locked/data"
    shutil.copytree(folder / "data", data)
    with Logitd(scratch / "locked") as server, closing(sqlite3.connect(data / "logitd.sqlite")) as database:
        server.json("POST", "/v1/models/linear/predict?monitor=false", json=RECORDS)
        database.execute("BEGIN IMMEDIATE")
        server.json("POST", "/v1/models/linear/predict", json=RECORDS)
        server.call("GET", "/v1/models/linear/export?format=pmml").raise_for_status()
        eventually("it has counts", lambda: any("counts" in each.read_text() for each in data.glob("outbox/*.json")))
        shutil.copytree(data / "outbox", folder / "data/outbox")


def write_data_dir(folder, scratch):
    with Logitd(scratch / "alone", "--drain-seconds=0") as server:
        predictions = fill(server)
        for name in MODELS:
            (folder / f"{name}.json").write_bytes(server.call("GET", f"/v1/models/{name}/export").content)
        # A stop saves the drift counts, and the kill that follows leaves these decisions in the journal.
        server.restart(signal.SIGTERM)
        server.json("POST", "/v1/models/curves/predict", json=RECORDS)
    (folder / "scores.json").write_text(json.dumps({"records": RECORDS, "predictions": predictions}, indent=1) + "\n")
    data = scratch / "alone/data"
    assert list(data.glob("journal/*"))
    for name in ("datasets", "journal"):
        shutil.copytree(data / name, folder / "data" / name)
    with closing(sqlite3.connect(data / "logitd.sqlite")) as database:
        database.execute("VACUUM INTO ?", [str(folder / "data/logitd.sqlite")])


def write_dump(folder, scratch):
    (folder / "storage").mkdir()
    with closing(Postgres()) as postgres:
        url = postgres.new_database()
        flags = f"--database-url={url}", f"--storage-url=file://{folder}/storage", "--drain-seconds=0"
        with Logitd(scratch / "replica", *flags) as server:
            fill(server)
            server.stop(signal.SIGTERM)
        dump = [postgres_program("pg_dump"), "--no-owner", "--no-privileges", "--file", folder / "postgres.sql", url]
        subprocess.run(dump, check=True)


if __name__ == "__main__":
    new_folder = Path(sys.argv[1]).resolve()
    new_folder.mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        write_data_dir(new_folder, Path(temporary))
        write_outbox(new_folder, Path(temporary))
        write_dump(new_folder, Path(temporary))
