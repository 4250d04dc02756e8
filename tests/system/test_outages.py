"""What a replica does from its data dir, and when it stops saying that it is ready."""

import math
import shutil
import signal
from contextlib import contextmanager

import psycopg
from servers import APPLICANT, LOANS, Logitd, eventually


def add_version(server, intercept, **query):
    model = {"intercept": {"estimate": intercept}, "coefficients": [{"feature": "x", "estimate": 1}]}
    server.json("POST", "/v1/models/m/versions", json=model, params=query)


def log_odds(server, reference):
    probability = server.json("POST", f"/v1/models/{reference}/predict", json={"x": 0})["probability"]
    return round(math.log(probability / (1 - probability)), 9)


@contextmanager
def outage(postgres):
    postgres.control("stop", "--mode=immediate")
    try:
        yield
    finally:
        postgres.control("restart")  # which keeps the options that it was first started with


def test_a_killed_replica_scores_every_version_in_an_outage(postgres, shared, tmp_path):
    with Logitd(tmp_path / "a", *shared) as server:
        for intercept in (-1, -2, -3, -4):
            add_version(server, intercept, promote=str(intercept == -2).lower())
        server.json("DELETE", "/v1/models/m@4")
        server.stop(signal.SIGKILL)
        copies = sorted((tmp_path / "a/data/logitd-models").glob("*-*.json"))
        assert len(copies) == 3
        copies[0].write_text(copies[0].read_text().replace("-1.0", "-9.0"))
        with outage(postgres):
            server.__enter__()
            assert [log_odds(server, each) for each in ("m", "m@3")] == [-2, -3]
            for damaged_or_deleted in ("m@1", "m@4"):
                assert server.call("POST", f"/v1/models/{damaged_or_deleted}/predict", json={"x": 0}).status_code == 503
            assert server.call("POST", "/v1/models/m/predict/file", data="x\n0\n").ok
        eventually("the database is back", lambda: server.call("GET", "/v1/datasets").ok)
        assert log_odds(server, "m@1") == -1
        eventually("the damaged copy is replaced", lambda: "-9.0" not in copies[0].read_text())


def test_a_data_dir_serves_nothing_of_another_deployment(postgres, shared, tmp_path):
    with Logitd(tmp_path / "a", *shared) as server:
        add_version(server, -1)
    (tmp_path / "other").mkdir()
    flags = f"--database-url={postgres.new_database()}", f"--storage-url=file://{tmp_path}/other"
    with outage(postgres):
        moved = Logitd(tmp_path / "a", *flags)
        moved.spawn()
        eventually("it waits for its own database", lambda: "waiting to start" in moved.log())
        moved.stop(signal.SIGKILL)
    with moved:
        assert moved.all("/v1/models") == []


def test_a_replica_that_cannot_follow_is_not_ready(shared, tmp_path):
    with Logitd(tmp_path / "a", *shared) as server, psycopg.connect(shared[0].split("=", 1)[1]) as database:
        add_version(server, -1)
        # An event that this release cannot read, as a newer replica might write.
        columns = "revision, name, action, created_at"
        database.execute(f"INSERT INTO logitd_history ({columns}) VALUES (3, 'm', 'unheard_of', 0)")
        database.commit()
        eventually("it is unready", lambda: server.call("GET", "/readyz").status_code == 503)
        assert log_odds(server, "m") == -1
        database.execute("DELETE FROM logitd_history WHERE revision = 3")
        database.commit()
        eventually("it is ready again", server.ready)


def test_a_copy_that_was_written_in_steps_has_the_last_promotion_and_the_shadow(postgres, shared, tmp_path):
    with Logitd(tmp_path / "a", *shared) as server:
        for intercept in (-1, -2, -3):
            add_version(server, intercept)
        # More than a snapshot remembers, so that it is written whole on the way.
        for version in [1, 2] * 40:
            server.json("PUT", "/v1/models/m/aliases/live", json={"version": version})
        server.json("PUT", "/v1/models/m/shadow", json={"version": 3})
        server.stop(signal.SIGKILL)
        with outage(postgres):
            assert log_odds(server.__enter__(), "m") == -2
        eventually("it is counted", lambda: server.call("GET", "/v1/models/m/shadow").json().get("records") == 1)


def test_counts_and_readings_outlive_a_stop_and_a_kill_in_an_outage(postgres, shared, tmp_path):
    outbox = tmp_path / "a/data/outbox"
    with Logitd(tmp_path / "a", *shared, "--drain-seconds=0") as server:
        server.fit(LOANS)
        server.json("POST", "/v1/models/m/predict", json=APPLICANT)
        assert server.json("GET", "/v1/models/m/drift")["rows"] == 1
        with outage(postgres):
            server.json("POST", "/v1/models/m/predict", json=[APPLICANT] * 20)
            assert server.call("GET", "/v1/models/m/export?format=pmml").ok
            server.restart(signal.SIGTERM)
            server.json("POST", "/v1/models/m/predict", json=[APPLICANT] * 300)
            eventually("the second run has a file", lambda: len(list(outbox.glob("*.json"))) == 2)
            server.restart(signal.SIGKILL)
            shutil.copytree(outbox, tmp_path / "copy")
        for _ in range(2):
            eventually("the files are sent", lambda: not list(outbox.iterdir()))
            assert server.json("GET", "/v1/models/m/drift")["rows"] == 321
            assert [event["action"] for event in server.all("/v1/history")].count("export") == 1
            # As if the process had died before it removed them.
            shutil.copytree(tmp_path / "copy", outbox, dirs_exist_ok=True)
