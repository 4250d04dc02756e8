"""Fits with groups beside statsmodels, and fits with `time` beside lifelines and LightGBM."""

from functools import partial

import numpy as np
import orjson
import polars as pl
from books import book
from harness import ONE_CORE, logitd, saved, seconds, show
from sklearn.metrics import roc_auc_score

MONTHS = 60
TIME = {"observed": "watched", "defaulted_at": "month", "horizons": [12, 36, MONTHS]}
PREDICT = "/v1/models/m/predict"


def groups(seed: int, scale: float) -> None:
    import statsmodels.api as sm

    frame = book(int(1e6 * scale), 50, seed=seed)
    customers = np.arange(len(frame)) // 10
    with logitd() as server:
        dataset = server.upload(saved(frame.with_columns(customer_id=customers)))
        ours = seconds(lambda: server.fit(dataset), 5)
        without = seconds(lambda: server.fit(dataset, group=False), 5)
    x = frame.drop("default").to_numpy()
    model = sm.Logit(frame["default"].to_numpy(), sm.add_constant((x - x.mean(0)) / x.std(0)))
    theirs = seconds(lambda: model.fit(disp=0, cov_type="cluster", cov_kwds={"groups": customers}), 1)
    show("groups of ten rows, 1M × 50", ours, "the same without groups", without)
    show("the same", ours, "statsmodels, clustered", theirs)


def watched_book(rows: int, numbers: int, seed: int, bends: bool = False) -> pl.DataFrame:
    """Loans of up to five years, with proportional hazards. `month` is that of the default, seen or not."""
    random = np.random.default_rng(seed)
    frame = book(rows, numbers, seed=seed).drop("default")
    x = frame.to_numpy()
    x = (x - x.mean(0)) / x.std(0)
    risk = (np.abs(x[:, 1::2] - 0.5) if bends else x[:, 1::2]) @ random.normal(size=numbers // 2)
    risk = 0.8 * (risk - risk.mean()) / risk.std()
    month = np.ceil(MONTHS * (random.exponential(size=rows) / (0.15 * np.exp(risk))) ** 0.8)
    watched = random.integers(1, MONTHS + 1, rows)
    return frame.with_columns(watched=watched, month=month, default=(month <= watched).astype(np.int64))


def time_to_default(seed: int, scale: float) -> None:
    from lifelines import CoxPHFitter

    with logitd() as server:
        for rows in (100_000, 1_000_000):
            frame, name = watched_book(int(rows * scale), 50, seed), f"60 months, {rows:,} × 50"
            dataset = server.upload(saved(frame))
            ours = seconds(partial(server.fit, dataset, time=TIME), 5)
            without = seconds(partial(server.fit, dataset, exclude=["watched", "month"]), 5)
            show(name, ours, "the same without `time`", without)
            durations = frame.with_columns(month=pl.min_horizontal("month", "watched")).drop("watched").to_pandas()
            show(name, ours, "lifelines, Cox", seconds(partial(CoxPHFitter().fit, durations, "month", "default"), 1))
    score_horizons(seed)
    rank_beside_trees(seed)


def score_horizons(seed: int) -> None:
    frame = watched_book(5000, 20, seed)
    body = orjson.dumps(frame.drop("watched", "month", "default").head(1000).to_dicts())
    with logitd(prefix=ONE_CORE) as server:
        dataset = server.upload(saved(frame))
        server.fit(dataset, exclude=["watched", "month"])
        plain = server.per_request(PREDICT, body)
        server.fit(dataset, time=TIME)
        show("1,000 records, three horizons", server.per_request(PREDICT, body), "a plain model", plain)


def rank_beside_trees(seed: int) -> None:
    from lightgbm import LGBMClassifier

    frame = watched_book(100_000, 20, seed, bends=True)
    train, test = frame.head(50_000), frame.tail(50_000)
    features = frame.columns[:20]
    with logitd() as server:
        server.fit(server.upload(saved(train)), time=TIME, curves={})
        ours = [each["probability"] for each in server.call("POST", PREDICT, test[features].to_dicts())["predictions"]]
    seasoned = train.filter(pl.col("watched") >= 12)
    trees = LGBMClassifier(verbose=-1, learning_rate=0.03, n_estimators=300, num_leaves=8)
    trees.fit(seasoned[features].to_numpy(), seasoned["month"].to_numpy() <= 12)
    theirs = trees.predict_proba(test[features].to_numpy())[:, 1]
    aucs = [roc_auc_score(test["month"] <= 12, scores) for scores in (ours, theirs)]
    print(f"AUC at 12 months: curves {aucs[0]:.4f}, LightGBM on the seasoned loans {aucs[1]:.4f}")
