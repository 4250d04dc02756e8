"""The mathematics against other people's: a linear programme, scikit-learn, and DeLong's paper done by brute force."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import linprog
from scipy.special import expit
from scipy.stats import norm
from servers import LOANS, LONG
from sklearn.linear_model import LogisticRegression


def separates(frame, y):
    """Whether some direction makes no row less likely and some row more."""
    matrix = pd.get_dummies(frame, dtype=float)
    gaps = matrix.isna().astype(float)
    centred = matrix.fillna(matrix.mean()) - matrix.median()
    signed = (
        np.column_stack([np.ones(len(y)), centred / centred.abs().quantile(0.9).replace(0, 1), gaps])
        * (2 * y - 1)[:, None]
    )
    signed /= np.abs(signed).max(axis=1, keepdims=True)
    # By Stiemke's lemma there is no such direction just when positive weights balance the rows.
    return linprog(np.zeros(len(y)), A_eq=signed.T, b_eq=np.zeros(signed.shape[1]), bounds=(1, None)).status == 2


def hard_table(seed):
    random = np.random.default_rng(seed)
    rows, width = random.choice([12, 40, 150, 600]), random.integers(1, 7)
    x = np.round(random.standard_t(random.choice([1.5, 30]), (rows, width)) * 3, random.choice([0, 2]))
    score = x @ random.integers(-2, 3, width)
    y = (random.random(rows) < expit(score * random.choice([0.2, 1, 4]))).astype(int)
    frame = pd.DataFrame(x).add_prefix("x")
    match seed % 8:
        case 1 | 2:  # complete, or quasi-complete through its ties
            y = np.where(score == 0, y, score > 0).astype(int)
        case 3:  # spoilt by one row
            y = (score > 0).astype(int)
            y[np.argsort(np.abs(score))[rows // 6]] ^= 1
        case 4:
            frame["level"] = random.zipf(1.8, rows).clip(max=6).astype(str).astype(object) + "th"
        case 5:  # only two columns together
            extra = random.integers(0, 3, rows) * (random.random(rows) < 0.15) * (2 * y - 1)
            frame["near"] = np.round(frame.x0 + extra, 2)
        case 6:
            frame["x0"] = frame.x0.mask(random.random(rows) < 0.04)
        case 7:
            frame = frame.assign(**{f"noise{at}": random.normal(size=rows).round(2) for at in range(min(rows, 30))})
    return frame, y


def test_separation_is_found_just_where_a_linear_programme_finds_it(api):
    outcomes = []
    for seed in range(4000 if LONG else 320):
        frame, y = hard_table(seed)
        if y.min() == y.max():
            continue
        solver = ["auto", "gd", "lbfgs", "newton"][seed // 8 % 4]
        # A placeholder would get a term that the linear programme does not have.
        model = api.fit(frame.assign(default=y), solver=solver, features=list(frame), placeholders="numbers")
        named = [name for each in model["warnings"] if each["code"] == "separation" for name in each["features"]]
        outcomes.append(separates(frame, y))
        assert model["fit"]["converged"] and bool(named) == outcomes[-1], (seed, named)
        if named:
            assert separates(frame[named], y) and (
                len(named) == frame.shape[1] or not separates(frame.drop(columns=named), y)
            ), seed
    print(f"{sum(outcomes)} of {len(outcomes)} tables separate")
    assert 0.2 < np.mean(outcomes) < 0.8


@pytest.mark.parametrize(("l1", "l2"), [(0.02, 0), (0.003, 0), (0.01, 0.05)])
def test_the_lasso_agrees_with_scikit_learn(api, l1, l2):
    random = np.random.default_rng(1)
    x = random.normal(size=(800, 25)) @ (np.eye(25) + 0.2) * random.lognormal(0, 2, 25)
    scaled = (x - x.mean(axis=0)) / x.std(axis=0)
    y = (random.random(800) < expit(scaled[:, :4] @ [1, -1, 0.5, -0.3] - 1)).astype(int)
    peer = LogisticRegression(
        solver="saga", l1_ratio=l1 / (l1 + l2), C=1 / (800 * (l1 + l2)), tol=1e-12, max_iter=10**5
    )
    expected = peer.fit(scaled, y).coef_[0]
    model = api.fit(pd.DataFrame(x).add_prefix("x").assign(default=y), l1=l1, l2=l2)
    found = np.array([term["estimate"] for term in model["coefficients"]]) * x.std(axis=0)
    assert found == approx(expected, abs=1e-6) and list(found == 0) == list(expected == 0)


def test_delong_agrees_with_all_pairs(api):
    book, wins = pd.read_csv(LOANS), []
    for name, options in [("a", {}), ("b", {"scorecard": {}})]:
        dataset = api.fit(LOANS, name, **options)["dataset"]
        scores = np.array(api.probabilities(book, name))
        wins.append((np.sign(scores[book.default == 1, None] - scores[book.default == 0]) + 1) / 2)
    covariance = sum(np.cov([each.mean(axis=axis) for each in wins]) / wins[0].shape[1 - axis] for axis in (0, 1))
    z = (wins[0].mean() - wins[1].mean()) / np.sqrt([1, -1] @ covariance @ [1, -1])
    found = api.json("POST", "/v1/models/a/evaluate", json={"dataset": dataset, "against": "b"})
    errors = [found["metrics"]["auc_std_error"], found["against"]["metrics"]["auc_std_error"]]
    assert errors == approx(np.sqrt(np.diag(covariance)), rel=1e-9)
    assert found["against"]["delong"]["p_value"] == approx(2 * norm.sf(abs(z)), rel=1e-8)
