"""What an earlier release stored in PostgreSQL, and replicas of two releases side by side."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack

import pytest
from load import Changes, Scoring, repeating
from servers import APPLICANT, LOANS, ROOT, Client, Logitd, eventually, postgres_program

RELEASED = os.environ.get("LOGITD_TEST_RELEASED")


@pytest.mark.parametrize("folder", sorted((ROOT / "tests/formats").iterdir()), ids=lambda folder: folder.name)
def test_a_stored_dump_opens_and_scores_the_same(postgres, tmp_path, folder):
    url = postgres.new_database()
    expected = json.loads((folder / "scores.json").read_text())
    restore = [postgres_program("psql"), "--quiet", "--set=ON_ERROR_STOP=1", "--file", folder / "postgres.sql", url]
    subprocess.run(restore, check=True, stdout=subprocess.DEVNULL)
    shutil.copytree(folder / "storage", tmp_path / "storage")
    with Logitd(tmp_path / "replica", "--database-url", url, f"--storage-url=file://{tmp_path}/storage") as server:
        for name, predictions in expected["predictions"].items():
            path = f"/v1/models/{name}/predict?explain=true&monitor=false"
            assert server.json("POST", path, json=expected["records"])["predictions"] == predictions
            assert server.all(f"/v1/models/{name}/history")[0]["action"] == "fit"
        assert {job["state"] for job in server.all("/v1/jobs")} == {"succeeded"}

        model = server.json("GET", "/v1/models/linear")
        options = model["options"] | ({"placeholders": "numbers"} if model["format"] == 1 else {})
        refit = server.fit(model["dataset"], "linear", **options)
        assert refit["version"] == 2 and refit["fit"]["loss"] == pytest.approx(model["fit"]["loss"], abs=1e-9)
        if model["format"] > 1:
            (decision,) = server.all("/v1/models/curves/decisions/A-2")
            assert decision["reasons"] == expected["predictions"]["curves"][1]["reasons"]


class Balancer(Client):
    """Sends a request to the next replica if the first cannot answer it."""

    def __init__(self, *replicas):
        self.replicas = list(replicas)

    def call(self, method, path, **arguments):
        for replica in list(self.replicas):
            response = replica.call(method, path, **arguments)
            if response.status_code < 500:
                break
        return response


@pytest.mark.skipif(not RELEASED, reason="LOGITD_TEST_RELEASED must name the binary of the last release")
def test_a_rolling_upgrade_loses_nothing_and_fails_no_score(shared, tmp_path):
    old = Logitd(tmp_path / "old", *shared, "--drain-seconds=0", "--workers=2", binary=RELEASED)
    old.promotion = {}
    new = Logitd(tmp_path / "new", *shared, "--workers=2")
    with old:
        balancer = Balancer(old)
        changes = Changes(balancer)
        scoring = Scoring(old)
        changes()
        first = old.fit(LOANS, "kept")
        score = old.json("POST", "/v1/models/kept/predict?explain=true", json=APPLICANT)
        eventually("it is counted", lambda: old.json("GET", "/v1/models/kept/drift")["rows"] == 1)
        slow = {"dataset": first["dataset"], "target": "default", "learning_rate": 1e-9, "max_iterations": 10_000}
        job = old.call("POST", "/v1/models/slow/fit", json=slow).headers["location"]
        eventually("the job runs", lambda: old.json("GET", job)["started_at"])
        old.json("PUT", "/v1/models/kept/log", json={"key": "id", "days": 30})
        logged = APPLICANT | {"id": "A-1"}

        with ExitStack() as stack, repeating(scoring):
            balancer.replicas.append(stack.enter_context(new))
            assert new.json("GET", job + "?wait=110")["state"] == "succeeded"
            for replica in (new, old):
                replica.json("POST", "/v1/models/kept/predict", json=logged)
            eventually("both are kept", lambda: len(new.all("/v1/models/kept/decisions/A-1")) == 2)
            new.json("GET", "/v1/models/kept/export")
            assert old.ready() and old.call("GET", "/v1/models").ok

            # These should have been paused. The earlier release then stops following, and sweeps every 10 seconds.
            with repeating(changes):
                time.sleep(11)
            assert old.json("POST", "/v1/models/kept/predict?explain=true", json=logged) == score
        assert old.stop(signal.SIGTERM) == 0

    assert "newer release" in old.refusal()
    with new:
        balancer.replicas = [new]
        scoring.check(changes.expected)
        for dataset in changes.check():
            assert new.fit(dataset, "check")["fit"]["rows"] == 2000
        assert new.json("GET", "/v1/models/kept")["fingerprint"] == first["fingerprint"]
        assert new.json("GET", "/v1/models/kept/drift")["rows"] == 4
        assert len(new.all("/v1/models/kept/decisions/A-1")) == 3
        assert new.json("POST", "/v1/models/kept/predict?explain=true", json=logged) == score
        assert len(new.all("/v1/models/slow/versions")) == 1
