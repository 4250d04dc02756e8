"""The predict and infer routes on one core, in seconds for each request."""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from contextlib import AbstractContextManager

import orjson
from books import book
from harness import FOLDER, ONE_CORE, ROOT, Server, free_port, logitd, saved, serving, show

PREDICT = "/v1/models/m/predict"


def bare_axum() -> AbstractContextManager[Server]:
    build = ["cargo", "build", "--release", "--quiet", "--bench=bare_axum", "--message-format=json"]
    built = [json.loads(line) for line in subprocess.check_output(build, cwd=ROOT).splitlines()]
    (binary,) = [each["executable"] for each in built if each.get("target", {}).get("name") == "bare_axum"]
    return serving([*ONE_CORE, binary, "127.0.0.1:{port}"])


def records(seed: int, _: float) -> None:
    frame = book(5000, 20, seed=seed)
    rows = frame.drop("default").head(1000).to_dicts()
    uvicorn = [
        *ONE_CORE,
        sys.executable,
        "-m",
        "uvicorn",
        "plain_asgi:app",
        "--port={port}",
        "--no-access-log",
        "--lifespan=off",
    ]
    with logitd(prefix=ONE_CORE) as ours, serving([*uvicorn, "--no-proxy-headers"]) as python, bare_axum() as axum:
        ours.fit(ours.upload(saved(frame)))
        for name, body in [("one record of 20 numbers", orjson.dumps(rows[0])), ("1,000 records", orjson.dumps(rows))]:
            turns = [
                [ours.per_request(PREDICT, body), python.per_request("/", body), axum.per_request("/", body)]
                for _ in range(5)
            ]
            mine, plain, constant = map(statistics.median, zip(*turns, strict=True))
            show(name, mine, "Python with orjson and no checks", plain)
            show("the same", mine, "axum answering a constant", constant)


def other_records(seed: int, _: float) -> None:
    frame, draw = book(5000, 20, seed=seed), random.Random(seed)
    rows, key = frame.drop("default").head(1000).to_dicts(), {"Authorization": "Bearer key-for-benchmarks"}
    with logitd(prefix=ONE_CORE) as ours, logitd("--admin-key=key-for-benchmarks", prefix=ONE_CORE) as keyed:
        for server in (ours, keyed):
            server.fit(server.upload(saved(frame)))
        one, plain = orjson.dumps(rows[0]), ours.per_request(PREDICT, orjson.dumps(rows))
        show("one record with a key", keyed.per_request(PREDICT, one, key), "without", ours.per_request(PREDICT, one))

        def case(name: str, body: object, query: str = "") -> None:
            show(
                f"1,000 records, {name}", ours.per_request(PREDICT + query, orjson.dumps(body)), "plain records", plain
            )

        case("keys shuffled in each", [dict(draw.sample(list(row.items()), len(row))) for row in rows])
        case(
            "80 more fields ignored", [row | {f"other_{at}": [at, "text"][at % 2] for at in range(80)} for row in rows]
        )
        case("explained", rows, "?explain=true")
        size = {"datatype": "FP64", "shape": [len(rows)], "parameters": {"binary_data_size": 8 * len(rows)}}
        head = orjson.dumps(
            {"inputs": [size | {"name": name} for name in rows[0]], "parameters": {"binary_data_output": True}}
        )
        tensors = head + frame.drop("default").head(len(rows)).to_numpy().astype("<f8").T.tobytes()
        took = ours.per_request("/v2/models/m/infer", tensors, {"Inference-Header-Content-Length": str(len(head))})
        show("1,000 records as binary tensors", took, "plain records", plain)
        ours.fit(ours.upload(saved(frame)), scorecard={"min_iv": 0})
        case("for a scorecard", rows)
        ours.fit(ours.upload(saved(frame := book(5000, 10, [20] * 10, seed))), l2=1e-3)
        case("half of the fields text", frame.drop("default").head(1000).to_dicts())


def mlserver(seed: int, _: float) -> None:
    """MLSERVER names a virtual environment with mlserver and mlserver-sklearn, whose needs clash with these."""
    if not (environment := os.environ.get("MLSERVER")):
        return
    frame, folder = book(5000, 20, seed=seed), FOLDER / "mlserver"
    folder.mkdir()
    make = "import joblib, numpy, sklearn.linear_model as m\n"
    make += "joblib.dump(m.LogisticRegression().fit(numpy.eye(20), [0, 1] * 10), 'm.joblib')"
    subprocess.run([f"{environment}/bin/python", "-c", make], cwd=folder, check=True)
    model = {"name": "m", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "m.joblib"}}
    (folder / "model-settings.json").write_text(json.dumps(model))
    # In one process and without its debug log, which is its quickest set-up on one core.
    settings = [
        "HOST=127.0.0.1",
        "HTTP_PORT={port}",
        f"GRPC_PORT={free_port()}",
        f"METRICS_PORT={free_port()}",
        "PARALLEL_WORKERS=0",
        "DEBUG=false",
    ]
    command = [
        "env",
        "-C",
        str(folder),
        *(f"MLSERVER_{each}" for each in settings),
        *ONE_CORE,
        f"{environment}/bin/mlserver",
        "start",
        ".",
    ]
    tensor = {"name": "x", "datatype": "FP64", "shape": [1, 20], "data": frame.drop("default").row(0)}
    with logitd(prefix=ONE_CORE) as ours, serving(command) as theirs:
        ours.fit(ours.upload(saved(frame)))
        while not theirs.session.get(f"{theirs.url}/v2/models/m/ready").ok:
            time.sleep(0.1)
        mine = ours.per_request("/v2/models/m/infer", orjson.dumps({"inputs": [tensor]}))
        body = orjson.dumps({"inputs": [tensor], "outputs": [{"name": "predict_proba"}]})
        show("one record by the inference protocol", mine, "MLServer", theirs.per_request("/v2/models/m/infer", body))
