"""What a fit claims, against synthetic books whose truth is known. The long form has 200 books of each kind."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr
from servers import LONG

BOOKS = 200 if LONG else 6
TRUTH = {"income": -0.4, "limit": 0.0, "use": 0.8, "late": 0.3}
MODELS = {"plain": {}, "scorecard": {"scorecard": {}}, "curves": {"curves": {}}}
KINDS = ["independent", "panel", "weights", "rare", "panel weights", "rare weights", "rare panel"]


def customers(random, count, months, is_rare):
    """A customer's luck repeats from month to month, and leaves each row's probability exactly logistic."""

    def mostly_fixed(share):
        fixed, moving = random.normal(size=(count, 1)), random.normal(size=(count, months))
        return (np.sqrt(share) * fixed + np.sqrt(1 - share) * moving).ravel()

    shares = {"income": 1, "limit": 1, "use": 0.7, "late": 0.2}
    rows = pd.DataFrame({name: mostly_fixed(share).round(3) for name, share in shares.items()})
    probability = expit((-4.2 if is_rare else -2) + rows.to_numpy() @ list(TRUTH.values()))
    ids = np.repeat(random.permutation(count), months)
    return rows.assign(customer_id=ids, default=(ndtr(mostly_fixed(0.9)) < probability) * 1), probability


def book(kind, seed):
    random = np.random.default_rng([seed, KINDS.index(kind)])
    count = (6000 if "rare" in kind else 1500) * (3 if kind.endswith("weights") and "panel" not in kind else 1)
    rows, _ = customers(random, count, 6 if "panel" in kind else 1, "rare" in kind)
    if "weights" not in kind:
        return rows, {}
    exposure = (1000 * random.lognormal(0, 0.5, count))[rows.customer_id]
    kept = 1 if "panel" in kind else np.where(rows.default == 1, 1, 0.2)
    return rows.assign(w=(exposure / kept).round())[random.random(len(rows)) < kept], {"weight": "w"}


def expected_auc(scores, probability):
    """Each row counts as a bad with its true probability, and as a good with the rest."""
    _, ranks = np.unique(scores, return_inverse=True)
    bads, goods = np.bincount(ranks, probability), np.bincount(ranks, 1 - probability)
    return bads @ (goods.cumsum() - goods / 2) / bads.sum() / goods.sum()


def trials(api, kind):
    new, probability = customers(np.random.default_rng(10**6), 10_000, 1, "rare" in kind)
    file = new[list(TRUTH)].to_csv(index=False)
    for seed in range(BOOKS):
        rows, options = book(kind, seed)
        dataset = api.upload(rows)
        for name, shape in MODELS.items():
            model = api.fit(dataset, validation={"holdout": 0.3, "seed": seed}, **options, **shape)
            scored = api.call("POST", "/v1/models/m/predict/file", data=file, params={"monitor": "false"})
            true_auc = expected_auc(pd.read_csv(io.BytesIO(scored.content)).probability, probability)
            validation = model["metrics"]["validation"]
            low, high = validation["auc_interval"]
            terms = model["coefficients"] if name == "plain" else []
            holds = [each["interval"][0] <= TRUTH[each["feature"]] <= each["interval"][1] for each in terms]
            yield {
                "kind": kind,
                "model": name,
                "coefficients": np.mean(holds) if holds else np.nan,
                "auc_interval": low <= true_auc <= high,
                "optimism": validation["auc"] - true_auc,
                "true_auc": true_auc,
                "held_back": model["verdict"]["status"] == "fail",
            }


@pytest.fixture(scope="module")
def results(api):
    results = pd.DataFrame([trial for kind in KINDS for trial in trials(api, kind)])
    print(results.groupby(["kind", "model"]).mean().round(4).to_string(), results.mean(numeric_only=True), sep="\n")
    return results


@pytest.mark.parametrize("interval", ["coefficients", "auc_interval"])
def test_intervals_hold_the_truth_19_times_in_20(results, interval):
    if LONG:
        assert 0.93 <= results[interval].mean() <= 0.97
        assert results.groupby("kind")[interval].mean().between(0.90, 0.99).all()
    else:
        assert results[interval].mean() >= 0.85


def test_the_validation_auc_is_that_of_new_customers(results):
    groups = results.groupby(["kind", "model"] if LONG else "model")
    assert groups.optimism.mean().between(-0.025, 0.01 if LONG else 0.02).all()


def test_curves_do_not_learn_customers_by_heart(results):
    aucs = results[results.kind.str.contains("panel")].groupby(["kind", "model"]).true_auc.mean().unstack()
    assert (aucs.plain - aucs.curves < 0.015).all()


def test_sound_books_go_live(results):
    assert results.held_back.mean() <= 1 / 200
