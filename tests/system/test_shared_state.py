"""PostgreSQL and S3."""

import os
import subprocess
from contextlib import closing

import numpy as np
import pandas as pd
import psycopg
from servers import APPLICANT, LOANS, ROOT, Logitd, Seaweed, eventually, started_together


def test_the_service_suite_passes_on_postgresql_and_s3(postgres, s3):
    env = s3.env | {"LOGITD_TEST_DATABASE_URL": postgres.url, "LOGITD_TEST_STORAGE_URL": "s3://logitd/suite"}
    suite = ["cargo", "test", "--release", "--locked", "--test", "service"]
    command = [*suite, "--", "--skip", "forms::", "--test-threads=4"]
    subprocess.run(command, cwd=ROOT, env=os.environ | env, check=True)
    assert "logitd-storage" in s3.curl("/logitd?prefix=suite")


def test_replicas_that_start_together_migrate_once(shared, tmp_path):
    with started_together([Logitd(tmp_path / str(number), *shared) for number in range(5)]) as replicas:
        assert [replica.fit(LOANS)["version"] for replica in replicas] == [1, 2, 3, 4, 5]


def test_drift_is_summed_over_replicas_and_old_days_expire(shared, tmp_path):
    with Logitd(tmp_path / "a", *shared) as first, Logitd(tmp_path / "b", *shared) as second:
        first.fit(LOANS)
        for replica in (first, second):
            replica.json("POST", "/v1/models/m/predict", json=[APPLICANT] * 300)

        def rows(days):
            return first.json("GET", f"/v1/models/m/drift?days={days}")["rows"]

        eventually("both have counted", lambda: rows(2) == 600)
        with psycopg.connect(shared[0].split("=", 1)[1], autocommit=True) as database:
            database.execute("UPDATE logitd_traffic SET day = day - 10")
            assert (rows(5), rows(30)) == (0, 600)
            database.execute("UPDATE logitd_traffic SET day = day - 400")
            eventually("they expire", lambda: not database.execute("SELECT day FROM logitd_traffic").fetchall())


def test_connections_neither_pile_up_behind_a_lock_nor_are_lost_to_a_refusal(shared, tmp_path):
    url = shared[0].split("=", 1)[1]
    with Logitd(tmp_path, *shared) as server, psycopg.connect(url, autocommit=True) as database:

        def backends():
            query = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            return {pid for (pid,) in database.execute(query)}

        seen = set()
        for _ in range(40):
            assert server.call("DELETE", "/v1/models/m/aliases/none").status_code == 404
            seen |= backends()
        assert len(seen) <= 8
        with psycopg.connect(url) as locker:
            locker.execute("LOCK TABLE logitd_jobs")
            for _ in range(12):
                assert server.call("GET", "/metrics").ok
            eventually("the abandoned queries end", lambda: len(backends()) <= 9)


def test_a_large_dataset_goes_through_s3_in_parts_and_the_cache_is_bounded(postgres, s3, tmp_path):
    random = np.random.default_rng(0)
    table = (
        pd.DataFrame(random.normal(size=(120_000, 20))).add_prefix("x").assign(default=random.integers(0, 2, 120_000))
    )
    flags = f"--database-url={postgres.new_database()}", "--storage-url=s3://logitd/large", "--cache-bytes=1MB"
    with Logitd(tmp_path / "a", *flags, "--workers=0", env=s3.env) as front, Logitd(tmp_path / "b", *flags, env=s3.env):
        dataset = front.upload(table)
        assert front.fit(dataset)["fit"]["rows"] == len(table)
        assert not list(tmp_path.glob("*/data/*/*.table")) and dataset in s3.curl("/logitd?prefix=large")
        front.json("DELETE", f"/v1/datasets/{dataset}")
        assert dataset not in s3.curl("/logitd?prefix=large")


def test_s3_without_keys_is_refused(s3, tmp_path):
    # Were the guard to fail, the client would ask the test's own server for keys, and no real metadata address.
    keyless = Logitd(
        tmp_path, "--storage-url=s3://logitd/keyless", env={"AWS_ENDPOINT": s3.url, "AWS_METADATA_ENDPOINT": s3.url}
    )
    assert "--s3-instance-credentials" in keyless.refusal()


def test_an_s3_outage_is_a_503_and_scoring_goes_on(tmp_path):
    with closing(Seaweed(tmp_path)) as s3, Logitd(tmp_path / "a", "--storage-url=s3://logitd", env=s3.env) as server:
        server.fit(LOANS)
        s3.close()
        response = server.call("POST", "/v1/datasets", data=LOANS.read_bytes())
        assert (response.status_code, response.json()["code"]) == (503, "unavailable")
        assert len(server.all("/v1/datasets")) == 1 and "test-secret" not in server.log() + response.text
        assert server.json("POST", "/v1/models/m/predict", json=APPLICANT)["version"] == 1
