"""Five-fold test AUC beside the peers, on the same folds: python benches/accuracy.py FILE:TARGET:POSITIVE…"""

import sys
from typing import Any

import numpy as np
import pandas as pd
import peers
import polars as pl
from harness import Server, logitd, saved
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold


def ours(server: Server, training: pl.DataFrame, held: pl.DataFrame, **options: object) -> Any:
    server.fit(server.upload(saved(training)), unseen="average", **options)
    return pl.read_csv(server.send("/v1/models/m/predict/file", saved(held)))["probability"]


def optbinning(training: pl.DataFrame, held: pl.DataFrame, monotonic: bool, min_iv: float = 0) -> Any:
    table = training.to_pandas()
    y, numbers = table.pop("default"), table.select_dtypes("number")
    trends = {name: {"monotonic_trend": "auto_asc_desc"} for name in numbers} if monotonic else None
    card = peers.scorecard(training, binning_fit_params=trends, selection_criteria={"iv": {"min": min_iv}}).fit(
        table, y, metric_missing="empirical"
    )
    return card.predict_proba(held.to_pandas())[:, 1]


def ridge(training: pl.DataFrame, held: pl.DataFrame) -> Any:
    """Every term is standardised on the training rows, after filling with the mean and marking what was missing."""
    both = pl.concat([training, held]).drop("default").to_pandas()
    terms = pd.get_dummies(both, dummy_na=True, dtype=float).join(
        both.select_dtypes("number").isna().add_prefix("no ").astype(float)
    )
    terms = terms.fillna(terms[: len(training)].mean())
    terms = (terms - terms[: len(training)].mean()) / terms[: len(training)].std(ddof=0).replace(0, 1)
    model = LogisticRegression(C=1, solver="newton-cholesky").fit(terms[: len(training)], training["default"])
    return model.decision_function(terms[len(training) :])


def main() -> None:
    print("| file | logitd | optbinning | with `min_iv` 0: logitd | optbinning | its default | ridge: logitd | peer |")
    with logitd() as server:
        for path, target, positive in (argument.split(":") for argument in sys.argv[1:]):
            frame = pl.read_csv(path, null_values="NA", infer_schema_length=None).drop("ID", "", strict=False)
            frame = frame.drop(target).with_columns(default=(frame[target].cast(str) == positive).cast(int))
            found = []
            for inside, outside in StratifiedKFold(5, shuffle=True, random_state=0).split(frame, frame["default"]):
                pair = frame[inside], frame[outside]
                scores = [
                    ours(server, *pair, scorecard={}),
                    optbinning(*pair, True, 0.02),
                    ours(server, *pair, scorecard={"min_iv": 0}),
                    optbinning(*pair, True),
                    optbinning(*pair, False),
                ]
                scores += [ours(server, *pair, l2="cv"), ridge(*pair)]
                found.append([roc_auc_score(pair[1]["default"], each) for each in scores])
            print(
                f"| {path.rsplit('/')[-1]} |",
                " | ".join(f"{auc:.4f}" for auc in np.mean(found, axis=0)),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
