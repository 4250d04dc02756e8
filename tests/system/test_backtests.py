"""Back-tests against SciPy and scikit-learn, on synthetic loans with weights and with sampled defaults."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import beta
from sklearn.metrics import roc_auc_score

POPULATION_RATE, CUTOFF = 0.03, 0.06
GRADES = [{"name": "A", "below": 0.02}, {"name": "B", "below": 0.1}, {"name": "C"}]


def loans(seed, intercept, weighted):
    random, rows = np.random.default_rng(seed), 6000
    frame = pd.DataFrame({"x": random.normal(size=rows).round(2), "region": random.choice(list("nesw"), rows)})
    frame["issued"] = np.datetime64("2023-01-01") + random.integers(0, 540, rows)
    frame["count"] = random.integers(1, 6, rows) if weighted else 1
    frame["default"] = (random.random(rows) < expit(intercept + 1.5 * frame.x)).astype(int)
    return frame


def rate(rows, column, weight):
    return np.average(rows[column], weights=rows[weight])


@pytest.fixture(params=["plain", "weighted", "sampled", "weighted and sampled"])
def later(request, api):
    """Later loans, scored by the model `m`. `stands_for` is a row's weight in the population."""
    weighted, sampled = "weighted" in request.param, "sampled" in request.param
    training, rows = loans(1, -2, weighted), loans(2, -1.8, weighted)
    options = {"weight": "count", "weight_kind": "count"} if weighted else {}
    options |= {"population_rate": POPULATION_RATE} if sampled else {}
    api.fit(training, features=["x"], grades=GRADES, cutoff=CUTOFF, **options)
    rows.attrs["dataset"] = api.upload(rows)
    seen = rate(training, "default", "count")
    wanted = POPULATION_RATE if sampled else seen
    rows["probability"] = api.probabilities(rows[["x"]])
    rows["unshifted"] = expit(logit(rows.probability) - logit(wanted) + logit(seen))
    rows["stands_for"] = rows["count"] * np.where(rows.default, wanted / seen, (1 - wanted) / (1 - seen))
    rows["approved"] = rows.probability < CUTOFF
    return rows


def evaluate(api, rows, **options):
    return api.json("POST", "/v1/models/m/evaluate", json={"dataset": rows.attrs["dataset"]} | options)


def assert_cohort(found, rows):
    count, defaults = rows["count"].sum(), rows["count"] @ rows.default
    assert (found["rows"], found["defaults"]) == (count, defaults)
    assert found["observed"] == approx(rate(rows, "default", "stands_for"), rel=1e-9)
    assert found["predicted"] == approx(rate(rows, "probability", "stands_for"), rel=1e-9)
    jeffreys = beta.cdf(rate(rows, "unshifted", "count"), defaults + 0.5, count - defaults + 0.5)
    assert found["p_value"] == approx(jeffreys, rel=1e-7)


def test_grades_and_cutoffs(api, later):
    found = evaluate(api, later)
    grades = later.groupby(np.digitize(later.probability, [0.02, 0.1]))
    for grade, (_, rows) in zip(found["grades"], grades, strict=True):
        assert_cohort(grade, rows)
    assert len(found["cutoffs"]) == 20
    for point in found["cutoffs"]:
        approved = later[later.probability < point["cutoff"]]
        assert point["approval_rate"] == approx(approved.stands_for.sum() / later.stands_for.sum(), rel=1e-9)
        assert point["default_rate"] == approx(rate(approved, "default", "stands_for"), rel=1e-9)


@pytest.mark.parametrize("by", ["region", "issued"])
def test_segments(api, later, by):
    groups = dict(list(later.groupby(later.issued.dt.to_period("Q").astype(str) if by == "issued" else by)))
    highest = max(rate(rows, "approved", "stands_for") for rows in groups.values())
    segments = evaluate(api, later, by=by)["segments"]
    assert [segment["name"] for segment in segments] == list(groups)
    for segment, rows in zip(segments, groups.values(), strict=True):
        assert_cohort(segment, rows)
        assert segment["auc"] == approx(roc_auc_score(rows.default, rows.probability, sample_weight=rows["count"]))
        assert segment["approval_ratio"] == approx(rate(rows, "approved", "stands_for") / highest, rel=1e-9)


def test_calibration_finds_the_shift_that_scipy_does(api, later):
    def excess(shift):
        return np.average(expit(logit(later.probability) + shift) - later.default, weights=later.stands_for)

    api.json("POST", "/v1/models/m/revise", json={"calibrate": {"dataset": later.attrs["dataset"]}, "promote": True})
    expected = expit(logit(later.probability) + brentq(excess, -3, 3, xtol=1e-13))
    assert api.probabilities(later[["x"]]) == approx(list(expected), rel=1e-8)
