"""Time to default on synthetic books whose truth is known, and against a likelihood that is written out here."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit, log_expit

MONTHS = np.arange(1, 37)
HORIZONS = [12, 24, 36]
INTERCEPTS = -5.5 + 1.1 * np.log(MONTHS)
TIME = {"observed": "watched", "defaulted_at": "month", "horizons": HORIZONS}
PROBES = pd.DataFrame({"a": [-1.0, 0.0, 1.0], "b": [0.0, 0.0, 0.0]})
TRUTH = expit(INTERCEPTS[np.subtract(HORIZONS, 1)] + 0.8 * PROBES[["a"]].to_numpy())


def book(seed, rows=60_000, oldest=36, drift=0.0, by_month=None):
    """`drift` makes the newer loans riskier in `a`. `by_month` gives the probability of a default by each month."""
    random = np.random.default_rng(seed)
    watched = random.integers(1, oldest + 1, rows)
    a, b = random.normal(drift * (18 - watched) / 10, 1).round(3), random.normal(size=rows).round(3)
    curve = by_month(a) if by_month else expit(INTERCEPTS + (0.8 * a - 0.4 * b)[:, None])
    month = 1 + (random.random((rows, 1)) > curve).sum(1)
    seen = month <= watched
    columns = {"a": a, "b": b, "watched": watched, "month": np.where(seen, month, np.nan), "default": seen * 1}
    return pd.DataFrame(columns)


def by_horizon(api, rows=PROBES):
    answer = api.json("POST", "/v1/models/m/predict", json=rows.to_dict("records"))
    return np.array([[at["probability"] for at in each["horizons"]] for each in answer["predictions"]])


def calibration(model):
    return next(check for check in model["verdict"]["checks"] if check["name"] == "calibration")


def most_likely(rows):
    """The two effects and the intercept of each month, all at once."""
    x, bad = rows[["a", "b"]].to_numpy(), rows.default.to_numpy() == 1
    last = np.where(bad, rows.month, rows.watched).astype(int)

    def intercepts(theta):
        return np.r_[-np.inf, theta[2], theta[2] + np.exp(theta[3:]).cumsum()]

    def loss(theta):
        alpha, eta = intercepts(theta), x @ theta[:2]
        in_month = expit(alpha[last[bad]] + eta[bad]) - expit(alpha[last[bad] - 1] + eta[bad])
        return -np.log(in_month).sum() - log_expit(-alpha[last[~bad]] - eta[~bad]).sum()

    theta = minimize(loss, np.r_[0.8, -0.4, -5.5, np.log(np.diff(INTERCEPTS))], method="L-BFGS-B").x
    return theta[:2], intercepts(theta)[HORIZONS]


def test_it_agrees_with_the_full_likelihood(api):
    rows = book(1, 20_000, drift=0.5)
    model, (effects, intercepts) = api.fit(rows, time=TIME), most_likely(rows)
    for found, expected in zip(model["coefficients"], effects, strict=True):
        assert found["estimate"] == approx(expected, abs=found["std_error"])
    assert by_horizon(api)[1] == approx(expit(intercepts), rel=0.02)


@pytest.mark.parametrize("has_months", [True, False])
def test_intervals_hold_where_the_vintages_drift(api, has_months):
    time = TIME if has_months else TIME | {"defaulted_at": None}
    errors = []
    for seed in range(100):
        model = api.fit(book(seed, 6000, drift=0.7), time=time, features=["a", "b"])
        for term, truth in zip([model["intercept"], *model["coefficients"]], [INTERCEPTS[11], 0.8, -0.4], strict=True):
            errors.append((term["estimate"] - truth) / term["std_error"])
    errors = np.reshape(errors, (-1, 3))
    print(errors.mean(0), errors.std(0))
    assert 0.9 <= np.mean(abs(errors) < 1.96) <= 0.99
    # A hundred books give a standard deviation to 7%.
    assert errors.std(0) == approx(1, abs=0.22)


def test_a_watch_may_end_at_the_default_if_that_is_said(api):
    rows = book(2)
    rows = rows.assign(watched=rows.month.fillna(rows.watched)).drop(columns="month")
    api.fit(rows, time=TIME | {"defaulted_at": "watched"})
    assert by_horizon(api) == approx(TRUTH, rel=0.08)
    options = {"dataset": api.upload(rows), "target": "default", "time": {"observed": "watched"}}
    refused = api.call("POST", "/v1/models/m/fit?wait=60", json=options)
    assert refused.status_code == 422 and "defaulted_at" in refused.text


@pytest.mark.parametrize(
    "options",
    [{"validation": {"folds": 3}}, {"l2": "cv", "validation": {"holdout": 0.1}}, {"max_features": 2, "group": "loan"}],
    ids=str,
)
def test_sampling_weights_undo_the_sampling(api, options):
    rows = book(3, 120_000)
    rows = rows[(rows.default == 1) | (rows.index % 5 == 0)]
    rows = rows.assign(w=np.where(rows.default == 1, 1, 5), loan=rows.index // 10)
    model = api.fit(rows, time=TIME, weight="w", features=["a", "b"], **options)
    assert by_horizon(api) == approx(TRUTH, rel=0.08) and calibration(model)["status"] != "review"


def test_a_loan_that_was_repaid_early_stays_good(api):
    rows = book(4, 120_000)
    repaid_in = np.random.default_rng(0).geometric(0.01, len(rows))
    rows.loc[rows.month > repaid_in, ["month", "default"]] = [np.nan, 0]
    api.fit(rows, time=TIME)
    in_month = np.diff(expit(INTERCEPTS), prepend=0) * 0.99 ** (MONTHS - 1)
    assert by_horizon(api)[1] == approx(in_month.cumsum()[np.subtract(HORIZONS, 1)], rel=0.06)


def test_an_effect_that_fades_is_reported(api):
    def fading(a):
        return 1 - np.cumprod(1 - expit(-5.3 + np.where(MONTHS <= 9, 1.2, 0) * a[:, None]), axis=1)

    check = calibration(api.fit(book(5, by_month=fading), time=TIME))
    assert check["status"] == "review" and "within 12 months" in check["message"]


def test_three_months_show_that_defaults_have_doubled(api):
    api.fit(book(6, 200_000), time=TIME, cutoff=0.08, grades=[{"name": "A", "below": 0.05}, {"name": "B"}])
    young = book(7, 300_000, oldest=3, by_month=lambda a: expit(INTERCEPTS + np.log(2) + 0.8 * a[:, None])).assign(b=0)
    dataset, before = api.upload(young), by_horizon(api, young[["a", "b"]].head(20_000))[:, 0]
    found = api.json("POST", "/v1/models/m/evaluate", json={"dataset": dataset})
    assert found["cutoff"]["approval_rate"] == approx(np.mean(before < 0.08), abs=0.01)
    assert all(grade["p_value"] < 1e-6 for grade in found["grades"])
    moved = api.json("POST", "/v1/models/m/revise", json={"calibrate": {"dataset": dataset}, "promote": True})
    assert moved["calibration"]["shift"] == approx(np.log(2), abs=0.1) and moved["metrics"]["training"]["time"]
    assert "Time to default" in api.call("GET", "/v1/models/m/report").text
