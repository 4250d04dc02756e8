"""Curves beside LightGBM and beside a plain model, and scorecards beside optbinning."""

import numpy as np
import orjson
import peers
import polars as pl
from books import book
from harness import ONE_CORE, logitd, saved, seconds, show

PREDICT = "/v1/models/m/predict"


def with_pairs(frame: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Adds defaults where two neighbouring numbers are both high, for five such pairs."""
    random = np.random.default_rng(seed)
    default = frame["default"].to_numpy() == 1
    for at in range(0, 10, 2):
        first, second = frame[:, at].to_numpy(), frame[:, at + 1].to_numpy()
        both_high = (first > np.quantile(first, 0.7)) & (second > np.quantile(second, 0.7))
        default |= both_high & (random.random(len(frame)) < 0.1)
    return frame.with_columns(default=default.astype(np.int64))


def fit_beside_trees(name: str, frame: pl.DataFrame) -> None:
    from lightgbm import LGBMClassifier

    with logitd() as server:
        dataset = server.upload(saved(frame))
        ours = seconds(lambda: server.fit(dataset, curves={}), 5)
    table = frame.with_columns(pl.col(pl.String).cast(pl.Categorical)).to_pandas()
    y = table.pop("default")
    show(f"curves, {name}", ours, "LightGBM, 100 trees", seconds(lambda: LGBMClassifier(verbose=-1).fit(table, y), 1))


def score_beside_plain(seed: int) -> None:
    frame = with_pairs(book(5000, 20, seed=seed), seed)
    rows = frame.drop("default").head(1000).to_dicts()
    bodies = {"one record": orjson.dumps(rows[0]), "1,000 records": orjson.dumps(rows)}
    five_pairs = [frame.columns[at : at + 2] for at in range(0, 10, 2)]
    with logitd(prefix=ONE_CORE) as server:
        dataset = server.upload(saved(frame))
        server.fit(dataset)
        plain = {name: server.per_request(PREDICT, body) for name, body in bodies.items()}
        for kind, pairs in [("curves", 0), ("curves and five pairs", five_pairs)]:
            server.fit(dataset, curves={"pairs": pairs})
            for name, body in bodies.items():
                show(f"{name}, {kind}", server.per_request(PREDICT, body), "a plain model", plain[name])


def large_books(seed: int, scale: float) -> dict[str, pl.DataFrame]:
    return {
        "1M × 50 numbers": book(int(1e6 * scale), 50, seed=seed),
        "500k rows with 500 levels": book(int(5e5 * scale), 15, [2, 5, 8, 12, 20, 33, 50, 80, 100, 200], seed),
    }


def curves(seed: int, scale: float) -> None:
    for name, frame in large_books(seed, scale).items():
        fit_beside_trees(name, frame)
        fit_beside_trees("the same with five true pairs", with_pairs(frame, seed))
    score_beside_plain(seed)


def card_beside_optbinning(name: str, frame: pl.DataFrame) -> None:
    with logitd() as server:
        dataset = server.upload(saved(frame))
        ours = seconds(lambda: server.fit(dataset, scorecard={}), 5)
    table = frame.to_pandas()
    y = table.pop("default")
    show(f"scorecard, {name}", ours, "optbinning", seconds(lambda: peers.scorecard(frame).fit(table, y), 1))


def scorecards(seed: int, scale: float) -> None:
    for name, frame in large_books(seed, scale).items():
        card_beside_optbinning(name, frame)
