"""Exports in other people's runtimes."""

import os
import sqlite3

import numpy as np
import pandas as pd
import psycopg
import pytest
from jpmml_evaluator import make_evaluator
from pytest import approx
from servers import LOANS

ODD = 'it\'s "odd" <&> 住房'


def book():
    frame = pd.read_csv(LOANS).drop(columns=["loan_id", "issued"]).rename(columns={"housing": ODD})
    frame[ODD] = frame[ODD].replace("family", ODD).mask(frame.index % 17 == 0)
    frame.loc[frame.index % 5 == 0, ODD] = frame[ODD].str.upper()
    frame.loc[frame.index % 7 == 0, ODD] = frame[ODD] + " "
    return frame.assign(age=frame.age.mask(frame.index % 11 == 0, -9), probability=frame.index % 7 * 0.1)


CASES = {
    "linear": (book, {}),
    "levels": (book, {"categorical": ["late_payments"], "unseen": "average"}),
    "scorecard": (book, {"scorecard": {"special": {"age": [-9]}, "min_iv": 0}}),
}
if hmeq := os.environ.get("LOGITD_TEST_HMEQ"):
    for kind, options in [("linear", {}), ("scorecard", {"scorecard": {}})]:
        CASES[f"HMEQ {kind}"] = (lambda: pd.read_csv(hmeq).rename(columns={"BAD": "default"}), options)


@pytest.fixture(scope="module", params=CASES)
def case(api, request):
    """Rows, the last with unseen or infinite values, and their probabilities, with NaN for those that are refused."""
    make, options = CASES[request.param]
    rows = make()
    api.fit(api.upload(rows, missing="75"), **options)
    rows = rows.drop(columns="default")
    odd = [
        rows.iloc[[1]].assign(**{name: value})
        for name in rows
        for value in (np.nan, 99 if rows[name].dtype.kind in "if" else "new")
    ]
    answers = [
        api.call("POST", "/v1/models/m/predict", data=row.iloc[0].to_json(double_precision=15).encode()).json()
        for row in odd
    ]
    used = [feature["name"] for feature in api.json("GET", "/v1/models/m")["features"]]
    endless = [
        rows.iloc[[1]].assign(**{name: value})
        for name in rows[used].select_dtypes(float)
        for value in (np.inf, -np.inf)
    ]
    expected = api.probabilities(rows) + [each.get("probability", np.nan) for each in answers] + [np.nan] * len(endless)
    return pd.concat([rows, *odd, *endless], ignore_index=True), expected


def export(api, form):
    return api.call("GET", f"/v1/models/m/export?format={form}").text


def in_sqlite(rows, sql):
    database = sqlite3.connect(":memory:")
    rows.to_sql("records", database, index=False)
    return np.array([row[-1] for row in database.execute(sql)], float)


def in_postgresql(postgres, rows, sql):
    kinds = {"i": "bigint", "f": "double precision"}
    columns = ", ".join(
        '"' + name.replace('"', '""') + '" ' + kinds.get(rows[name].dtype.kind, "text") for name in rows
    )
    with psycopg.connect(postgres.url) as database:
        database.execute(f"CREATE TEMPORARY TABLE records ({columns})")
        with database.cursor().copy("COPY records FROM STDIN (FORMAT csv)") as copy:
            copy.write(rows.to_csv(index=False, header=False))
        return np.array([row[-1] for row in database.execute(sql)], float)


def test_sql_matches_the_service(api, postgres, case):
    rows, expected = case
    assert in_sqlite(rows, export(api, "sql")) == approx(expected, abs=1e-9, nan_ok=True)
    assert in_postgresql(postgres, rows, export(api, "sql")) == approx(expected, abs=1e-9, nan_ok=True)


def test_pmml_matches_the_service(api, case, tmp_path):
    rows, expected = case
    (tmp_path / "model.pmml").write_text(export(api, "pmml"))
    evaluator = make_evaluator(str(tmp_path / "model.pmml")).verify()
    (output,) = [field.getName() for field in evaluator.getOutputFields()]
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    found = np.array([evaluator.evaluate(record).get(output) for record in records], float)
    assert found == approx(expected, abs=1e-9, nan_ok=True)


def test_sql_takes_many_terms_and_extreme_values(api, postgres):
    terms = [{"feature": f"x{at}", "estimate": 0.001} for at in range(990)]
    api.json(
        "POST",
        "/v1/models/m/versions?promote=true&breaking=true",
        json={"intercept": {"estimate": 0}, "coefficients": terms},
    )
    rows = pd.DataFrame({term["feature"]: [1, 10**6, -(10**6)] for term in terms}, dtype="int32")
    expected = approx([1 / (1 + np.exp(-0.99)), 1, 0], abs=1e-12)
    assert in_sqlite(rows, export(api, "sql")) == expected
    assert in_postgresql(postgres, rows, export(api, "sql")) == expected


def test_sql_reads_just_the_percentages_that_the_service_does(api, postgres):
    api.fit(pd.DataFrame({"x": ["10%", "10%", "10%", "30%", "30%"], "default": [0, 0, 1, 0, 1]}))
    sound = ["20%", "20.5 %", "-3%", "+.5%", "0.2", "2e-1"]
    rows = pd.DataFrame({"x": [*sound, "10-20%", "0-5", "1.2.3%", "30%%", "3%0", "1 2%", "--1%", "%", "20", "e5"]})
    answers = [api.call("POST", "/v1/models/m/predict", json={"x": x}).json() for x in rows.x]
    expected = np.array([answer.get("probability", np.nan) for answer in answers])
    assert np.isfinite(expected).sum() == len(sound)
    assert in_sqlite(rows, export(api, "sql")) == approx(expected, abs=1e-9, nan_ok=True)
    assert in_postgresql(postgres, rows, export(api, "sql")) == approx(expected, abs=1e-9, nan_ok=True)
