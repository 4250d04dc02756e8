"""Fit jobs, over HTTP and with their commit, beside libraries in this process."""

import statistics

import numpy as np
import peers
import polars as pl
from books import book
from harness import logitd, saved, seconds, show
from sklearn.metrics import roc_auc_score

CHOLESKY = "newton-cholesky"


def peer_name(solver: str) -> str:
    return solver if solver == "glum" else f"scikit-learn, {solver}"


def shape(name: str, frame: pl.DataFrame, solver: str, l2: float, runs: int) -> None:
    file = saved(frame)
    with logitd() as server:
        datasets: list[str] = []
        steps = [
            lambda: datasets.append(server.upload(file)),
            lambda: server.fit(datasets[-1], l2=l2),
            lambda: pl.read_csv(file),
            lambda: peers.fit(frame, solver, l2),
        ]
        turns = [[seconds(step, 1) for step in steps] for _ in range(runs)]
        assert (
            abs(server.call("GET", "/v1/models/m")["metrics"]["training"]["log_loss"] - peers.fit(frame, solver, l2))
            < 1e-3
        )
    upload, ours, read, theirs = map(statistics.median, zip(*turns, strict=True))
    show(f"fit, {name}", ours, peer_name(solver), theirs)
    show("the same from a CSV file", upload + ours, "polars and that", read + theirs)


def fits(seed: int, scale: float) -> None:
    tall, mixed = (
        book(int(1e6 * scale), 50, seed=seed),
        book(int(5e5 * scale), 15, [2, 5, 8, 12, 20, 33, 50, 80, 100, 200], seed),
    )
    shape("1M × 50 numbers", tall, CHOLESKY, 0, 5)
    shape("500k rows with 500 levels", mixed, "glum", 1e-4, 5)
    shape("50k × 1,000 numbers", book(int(5e4 * scale), 1000, seed=seed), "newton-cg", 1e-4, 5)
    shape("1,000 × 50 numbers", book(1000, 50, seed=seed), CHOLESKY, 1e-4, 21)
    with logitd() as server:
        dataset, matrix, y = server.upload(saved(tall)), peers.parts(tall, single=False)[0], tall["default"].to_numpy()
        few = seconds(lambda: server.fit(dataset, learning_rate=0.1, max_iterations=1))
        many = seconds(lambda: server.fit(dataset, learning_rate=0.1, max_iterations=101))
        show(
            "one `gd` update, 1M × 50",
            (many - few) / 100,
            "NumPy",
            seconds(lambda: peers.update(matrix, y, np.zeros(50)), 31),
        )
        show(
            "`gd` left to itself",
            seconds(lambda: server.fit(dataset, solver="gd")),
            "logitd's `auto`",
            seconds(lambda: server.fit(dataset)),
        )


def hard_fits(seed: int, scale: float) -> None:
    base, random = book(int(3e5 * scale), 20, seed=seed), np.random.default_rng(seed)
    rows, first = len(base), pl.col("number_0")
    gaps = [pl.when(pl.Series(random.random(rows) > 0.1)).then(pl.col(name)) for name in base.columns[:10]]
    with logitd() as server:

        def case(name: str, frame: pl.DataFrame, peer: str = CHOLESKY, **options: float | str) -> None:
            dataset, l1, l2 = server.upload(saved(frame)), float(options.get("l1", 0)), float(options.get("l2", 0))
            show(
                name,
                seconds(lambda: server.fit(dataset, **options)),
                peer_name(peer),
                seconds(lambda: peers.fit(frame, peer, l2, l1), 1),
            )

        for solver in ("auto", "gd", "lbfgs", "newton"):
            case(f"`{solver}`", base, solver=solver)
        case("`auto`, ten times the rows", book(10 * rows, 20, seed=seed))
        case("missing values", base.with_columns(gaps))
        case("weights", base.with_columns(weight=random.integers(1, 9, rows)), weight="weight")
        case("a column of 1,000 levels", book(rows, 20, [1000], seed), "glum", l2=1e-4)
        case("the same, separated by rare levels", book(rows, 20, [1000], seed), "glum")
        case(
            "separated by two columns",
            base.with_columns(leak=first + pl.col("default") * (pl.col("number_2") > 8) * 100),
        )
        case("collinear", base.with_columns(twice=2 * first))
        case("heavy tails", base.with_columns(wild=np.abs(random.standard_cauchy(rows)) ** 2))
        case("ridge", base, l2=1e-3)
        case("lasso", base, "glum", l1=1e-3)

        dataset, other = server.upload(saved(base)), server.upload(saved(base.sample(fraction=0.3, seed=seed)))
        plain = seconds(lambda: server.fit(dataset), 5)

        def option(name: str, **options: object) -> None:
            show(name, seconds(lambda: server.fit(dataset, **options), 5), "one plain fit", plain)

        option("sign bounds", signs=dict.fromkeys(base.columns[:10], "positive"))
        option("holdout", validation={"holdout": 0.2})
        option("out of time", validation={"column": "number_3", "from": 700})
        option("a validation dataset", validation={"dataset": other})
        option("five folds", validation={"folds": 5})
        option('`l2: "cv"`', l2="cv")
        option("scorecard", scorecard={})
        option("scorecard with five folds", scorecard={}, validation={"folds": 5})
        server.fit(dataset)
        theirs = seconds(lambda: roc_auc_score(base["default"], peers.parts(base)[0] @ np.ones(20)))
        show(
            "evaluation",
            seconds(lambda: server.call("POST", "/v1/models/m/evaluate", {"dataset": dataset})),
            "scikit-learn's AUC",
            theirs,
        )
