"""clients/python, as a modeller uses it."""

import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from servers import APPLICANT, BINARY, LOANS, ROOT, Logitd, eventually, free_port
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

PACKAGE = ROOT / "clients/python"
sys.path.insert(0, str(PACKAGE))
import logitd  # noqa: E402

KEY = "a-key-for-the-python-package"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Logitd(tmp_path_factory.mktemp("logitd"), f"--admin-key={KEY}", key=KEY) as server:
        yield server


@pytest.fixture
def client(server):
    return logitd.Client(server.url, KEY)


@pytest.fixture
def loans():
    return pd.read_csv(LOANS)


@pytest.fixture(autouse=True)
def scratch(monkeypatch, tmp_path):
    """Puts logitd on the path, and returns the folder of temporary files."""
    monkeypatch.setenv("PATH", f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_gives_the_model_of_its_file_and_answers_come_back_as_frames(server, client, library, loans):
    frame, name = library.read_csv(LOANS), library.__name__
    first = client.fit(name, frame, "default")
    of_file = [term["estimate"] for term in server.fit(LOANS)["coefficients"]]
    assert list(first.coefficients["estimate"]) == pytest.approx(of_file, rel=1e-9)
    scored = client.predict(name, frame, explain="reasons")
    assert type(scored) is type(frame) and "reason_1" in scored.columns
    assert list(scored["probability"]) == server.probabilities(loans, name)

    second = client.revise(first, cutoff=np.float32(0.25))
    evaluation = client.evaluate(second, frame, against=first)
    assert evaluation.metrics.auc == pytest.approx(roc_auc_score(loans.default, list(scored["probability"])))
    assert type(evaluation.cutoffs) is type(frame) and len(evaluation.cutoffs) == len(evaluation["cutoffs"])
    assert server.call("GET", f"/v1/datasets/{evaluation.dataset}").status_code == 404
    client.promote(second, note="approved")
    answer = client.predict_records(name, APPLICANT | {"income": np.nan})
    assert (answer.version, answer.decision) == (2, "approve")


def test_each_answer_stays_with_its_row(client, loans):
    model = client.fit("rows", loans, "default")
    applicants = loans.set_index("loan_id").iloc[[9, 3, 5, 1]].copy()
    expected = client.predict(model, applicants).probability
    applicants = applicants.where(pd.Series([True, False, True, True], applicants.index), axis="index")
    with pytest.warns(UserWarning, match="1 of 4 rows"):
        scored = client.predict(model, applicants)
    assert scored.probability.dropna().equals(expected.drop("L00004")) and "missing" in scored.error["L00004"]


def test_columns_as_pandas_holds_them(client, loans):
    frame = pd.DataFrame(
        {
            "band": pd.cut(loans.age, [0, 30, 50, 120]),
            "kind": loans.housing.astype("category"),
            "mixed": loans.late_payments.astype(object).where(loans.late_payments < 2, "many"),
            "late": loans.late_payments.astype("Int64").where(loans.age > 25),
            7: loans.debt_ratio.astype("float32"),
            "day": pd.Timestamp("2024-03-01") + pd.to_timedelta(loans.age, "D"),
        }
    )
    columns = client.upload(frame).columns.set_index("name")
    assert list(columns.type) == ["text", "text", "text", "number", "number", "date"]
    assert columns.missing["late"] == (loans.age <= 25).sum() and columns.index[4] == "7"


def test_an_error_has_the_services_code_and_leaves_no_dataset(server, client, loans):
    before = server.all("/v1/datasets")
    with pytest.raises(logitd.Error) as raised:
        client.fit("wrong", loans, "defualt")
    assert raised.value.code == "invalid_target" and "defualt" in raised.value.detail
    assert pickle.loads(pickle.dumps(raised.value)).detail == raised.value.detail
    assert server.all("/v1/datasets") == before
    with pytest.raises(logitd.Error, match="unauthorized"):
        logitd.Client(server.url, "not-a-key-of-this-server").upload(pd.concat([loans] * 200))
    with pytest.raises(logitd.Error, match="unavailable: cannot reach"):
        logitd.Client(f"127.0.0.1:{free_port()}").upload(loans)


def test_a_long_fit_shows_progress_and_an_interrupt_cancels_it(server, client, loans, capsys):
    def interrupt():
        try:
            eventually("the bar shows the loss", lambda: "loss 0." in capsys.readouterr().err, seconds=20)
        finally:
            signal.raise_signal(signal.SIGINT)

    # A shell starts a background job with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor() as pool, pytest.raises(KeyboardInterrupt):
        watching = pool.submit(interrupt)
        client.fit("endless", loans, "default", learning_rate=1e-12, max_iterations=10**12)
    watching.result()
    assert server.all("/v1/jobs")[0]["state"] == "cancelled"


def test_a_notebook_shows_the_verdict_and_the_report(client, loans):
    model = client.fit("leaky", loans.assign(**{"<b>written_off": loans.default}), "default")
    assert repr(model).startswith("leaky@1: fail") and "<b>written_off" in repr(model)
    shown = model._repr_html_()
    assert "<b>" not in shown and "<iframe sandbox" in shown and "&lt;svg" in shown
    assert KEY.encode() not in pickle.dumps(model)


def test_the_classifier_agrees_with_scikit_learn_and_leaves_nothing_behind(scratch, monkeypatch):
    monkeypatch.setenv("LOGITD_MODELS", "/a/setting/that/is/not/for/the/private/server")
    X, y = make_classification(600, 5, n_redundant=0, flip_y=0.2, random_state=0)
    y, weights = y + 1, np.arange(600) % 3 + 1
    theirs = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    ours = pickle.loads(pickle.dumps(logitd.Classifier().fit(X, y, weights)))
    assert ours.predict_proba(X) == pytest.approx(clone(theirs).fit(X, y, weights).predict_proba(X), abs=1e-5)
    pipeline = make_pipeline(StandardScaler(), logitd.Classifier())
    assert cross_val_score(pipeline, X, y, cv=3) == pytest.approx(cross_val_score(theirs, X, y, cv=3))
    assert not list(scratch.iterdir())
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    assert not [child for child in children if str(scratch) in Path(f"/proc/{child}/cmdline").read_text()]


def test_the_classifier_knows_which_label_is_default_and_its_options_can_be_searched(server, loans):
    X, y = loans.drop(columns="default"), loans.default.map({0: "good", 1: "bad"})
    search = GridSearchCV(logitd.Classifier(url=server.url, key=KEY, cutoff=0.3), {"l2": [1e-4, 1e3]}, cv=2)
    best = search.set_params(scoring="neg_log_loss").fit(X, y).best_estimator_
    bad = best.predict_proba(X)[:, 0]
    assert search.best_params_ == {"l2": 1e-4} and best.model_.positive == ["bad"]
    assert bad.mean() == pytest.approx(loans.default.mean(), abs=1e-4)
    assert list(best.predict(X) == "bad") == list(bad >= 0.3)
    assert server.call("POST", "/v1/models/sklearn/predict", json=APPLICANT).status_code == 409

    strict = logitd.Classifier(unseen="reject").fit(pl.from_pandas(X), y)
    with pytest.raises(logitd.Error, match="in row 0, housing"):
        strict.predict(X.assign(housing="boat"))


def test_the_examples_of_its_page_run(api, monkeypatch):
    monkeypatch.chdir(ROOT)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/clients.md").read_text(), re.DOTALL)
    exec("".join(examples).replace("http://localhost:8080", api.url), {})
    assert api.json("GET", "/v1/models/credit")["cutoff"] == 0.2


def test_it_installs_from_its_folder_and_from_git(tmp_path):
    for at, source in enumerate([PACKAGE, f"git+file://{ROOT}#subdirectory=clients/python"]):
        target = tmp_path / str(at)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
        subprocess.run([*pip, "--target", target, source], check=True)
        assert (target / "logitd/py.typed").exists() and (target / "logitd/_client.py").exists()
