"""The decision log under wrong clocks, a lost mark, a wrong database, a dead replica and a disk that is really full."""

import resource
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import pytest
from servers import APPLICANT, BINARY, LOANS, Logitd, eventually, postgres_program
from standins import S3Standin
from test_decision_log import start_log, wait_until_logging
from test_outages import add_version, outage

DECISIONS = "/v1/models/m/decisions"


def skewed(offset):
    """The variables of a process whose machine has the wrong time."""
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    return {"LD_PRELOAD": str(library), "FAKETIME": offset, "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}


def decide(server, key, model="m"):
    server.json("POST", f"/v1/models/{model}/predict", json=APPLICANT | {"id": key, "x": 0})


def kept(server, key):
    return server.all(f"{DECISIONS}/{key}")


@pytest.mark.parametrize(("storage", "offset"), [("volume", "-40d"), ("s3", "+40d")])
def test_a_replicas_clock_changes_nothing(postgres, shared, tmp_path, storage, offset):
    # A real S3 refuses requests that are signed at the wrong time, and so would hide the fault.
    with S3Standin() as s3, ExitStack() as stack:
        flags = shared if storage == "volume" else (shared[0], "--storage-url=s3://logitd")
        right = stack.enter_context(Logitd(tmp_path / "right", *flags, env=s3.env))
        start_log(right)
        decide(right, "old")
        assert kept(right, "old")
        wrong = stack.enter_context(Logitd(tmp_path / "wrong", *flags, env=s3.env | skewed(offset)))
        for scorer, eraser, key in [(wrong, right, "a"), (right, wrong, "b")]:
            decide(scorer, key)
            eraser.json("POST", "/v1/models/m/erasures", json={"keys": [key, f"later-{key}"]})
            decide(scorer, f"later-{key}")
            assert [len(kept(scorer, each)) for each in (key, f"later-{key}", "old")] == [0, 1, 1]

        with outage(postgres):
            wrong.restart(signal.SIGKILL)
            decide(wrong, "in-the-dark")
        eventually("it arrives", lambda: right.call("GET", f"{DECISIONS}/in-the-dark").json().get("items"))
        age = datetime.now(UTC) - datetime.fromisoformat(kept(right, "in-the-dark")[0]["at"])
        assert 0 < age.total_seconds() < 120


@pytest.mark.parametrize("offset", ["-40d", "+40d"])
def test_a_clock_that_was_set_while_the_replica_and_the_database_were_down(postgres, shared, tmp_path, offset):
    with Logitd(tmp_path, *shared) as server:
        add_version(server, -1)
        server.json("PUT", "/v1/models/m/log", json={"key": "id", "days": 30})
        server.json("DELETE", f"{DECISIONS}/second-run")
    with ExitStack() as stack:
        with outage(postgres):
            with Logitd(tmp_path, *shared, env=skewed(offset)) as killed:
                decide(killed, "first-run")
                killed.stop(signal.SIGKILL)
            server = stack.enter_context(Logitd(tmp_path, *shared, env=skewed(offset)))
            decide(server, "second-run")
        eventually("it arrives", lambda: server.call("GET", f"{DECISIONS}/second-run").json().get("items"))
        (decision,) = kept(server, "second-run")
        assert 0 < (datetime.now(UTC) - datetime.fromisoformat(decision["at"])).total_seconds() < 120
        assert len(kept(server, "first-run")) == 1
        server.json("DELETE", f"{DECISIONS}/first-run")
        assert not kept(server, "first-run")


def test_a_lone_servers_clock_that_was_wrong_for_a_moment_deletes_nothing(tmp_path):
    with Logitd(tmp_path) as server:
        start_log(server)
        decide(server, "a")
        assert kept(server, "a")
    with Logitd(tmp_path, env=skewed("+40d")) as server:
        time.sleep(0.5)  # its first tidying is at its start
    with Logitd(tmp_path) as server:
        assert kept(server, "a")


def test_a_bucket_without_its_mark_is_down(tmp_path):
    with S3Standin() as s3, Logitd(tmp_path, "--storage-url=s3://logitd", "--drain-seconds=0", env=s3.env) as server:
        start_log(server)
        objects, s3.objects = s3.objects, {}
        decide(server, "a")
        refused = [server.call(method, f"{DECISIONS}/a") for method in ("GET", "DELETE")]
        refused.append(server.call("POST", "/v1/datasets", data=LOANS.read_bytes()))
        assert [each.status_code for each in refused] == [503] * 3
        assert server.stop(signal.SIGTERM) == 1 and "journal" in server.log().splitlines()[-1]
        assert not s3.objects
        s3.objects = objects
        assert len(kept(server.__enter__(), "a")) == 1


def test_a_replica_that_starts_on_a_bare_mount_point_scores_and_does_not_claim_it(shared, tmp_path):
    with Logitd(tmp_path / "a", *shared) as server:
        add_version(server, -1)
        server.json("PUT", "/v1/models/m/log", json={"key": "id", "days": 30})
        (tmp_path / "volume").rename(tmp_path / "away")
        (tmp_path / "volume").mkdir()
        server.restart(signal.SIGKILL)
        decide(server, "a")
        assert "not where they were kept" in Logitd(tmp_path / "new", *shared).refusal()
        (tmp_path / "volume").rmdir()
        (tmp_path / "away").rename(tmp_path / "volume")
        assert len(kept(server, "a")) == 1


def test_a_dead_replicas_journal_goes_nowhere_else_and_keeps_its_version(postgres, shared, tmp_path):
    (tmp_path / "other").mkdir()
    staging = f"--database-url={postgres.new_database()}", f"--storage-url=file://{tmp_path}/other"
    with Logitd(tmp_path / "staging", *staging) as other:
        start_log(other)
    with Logitd(tmp_path / "a", *shared) as a, Logitd(tmp_path / "b", *shared) as b:
        start_log(a)
        for intercept in (-2, -3, -4):
            add_version(a, intercept)
        wait_until_logging(b)
        a.json("DELETE", "/v1/models/m@4")
        with outage(postgres):
            decide(b, "a", "m@2")
            b.stop(signal.SIGKILL)
        assert "journal" in Logitd(tmp_path / "b", *staging).refusal()
        assert not list(tmp_path.glob("other/decisions/*"))

        eventually("the database is back", lambda: a.call("GET", "/v1/datasets").ok)
        assert "abandon_journals" in a.call("DELETE", "/v1/models/m@2").json()["detail"]
        a.json("DELETE", "/v1/models/m@3?abandon_journals=true")
        b.__enter__()
        assert len(kept(b, "a")) == 1
        assert "logged decisions" in a.call("DELETE", "/v1/models/m@2").json()["detail"]


def test_idle_connections_leave_descriptors_for_the_journal(tmp_path):
    with Logitd(tmp_path) as server, ExitStack() as stack:
        start_log(server)
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (200, 200))
        for _ in range(250):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        decide(server, "a")
        assert len(kept(server, "a")) == 1 and "cannot" not in server.log()


def test_an_erasure_works_on_a_full_disk(tmp_path):
    # The server gets a small disk of its own, which the test reaches through /proc.
    launcher = tmp_path / "on-a-small-disk"
    mount = f'mount -t tmpfs -o size=48m none {tmp_path}/data && exec {BINARY} "$@"'
    launcher.write_text(f"#!/bin/sh\nexec unshare --user --map-root-user --mount sh -c '{mount}' sh \"$@\"\n")
    launcher.chmod(0o755)
    (tmp_path / "data").mkdir()
    with Logitd(tmp_path, binary=launcher) as server:
        start_log(server)
        records = [APPLICANT | {"id": key, "income": 20_000 + key} for key in range(40_000)]
        server.json("POST", "/v1/models/m/predict", json=records)
        assert kept(server, 7)
        decide(server, 7)
        data = Path(f"/proc/{server.process.pid}/root{tmp_path}/data")
        with open("/dev/zero", "rb") as zeros, pytest.raises(OSError), (data / "filler").open("wb", 0) as filler:
            shutil.copyfileobj(zeros, filler)
        assert server.json("DELETE", f"{DECISIONS}/7")["decisions"] >= 1
        assert not kept(server, 7) and kept(server, 8)
        assert not list(data.glob("journal/*"))


def test_a_dataset_of_outcomes_puts_no_value_in_the_database(shared, tmp_path):
    with Logitd(tmp_path, *shared) as server:
        server.fit(LOANS, unseen="average")
        server.json("PUT", "/v1/models/m/log", json={"key": "id", "days": 30})
        secrets = {"id": "Kx7Pw2Lm9", "housing": "Zq8Xw3Vk5Jy", "income": 61234.5678}
        server.json("POST", "/v1/models/m/predict", json=APPLICANT | secrets)
        dataset = server.json("POST", "/v1/models/m/outcomes", data="id,default\nKx7Pw2Lm9,1\n")
        shown = server.call("GET", f"/v1/datasets/{dataset['id']}").text
        dump = subprocess.check_output([postgres_program("pg_dump"), shared[0].split("=", 1)[1]], text=True)
        assert dataset["id"] in dump
        for secret in map(str, secrets.values()):
            assert secret in shown and secret not in dump
        server.json("DELETE", f"/v1/datasets/{dataset['id']}")
        assert not list((tmp_path / "volume").glob(f"{dataset['id']}*"))
