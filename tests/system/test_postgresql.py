"""PostgreSQL as it is run elsewhere: behind a pooler, with few rights, beside other tables, and breaking off."""

import shutil
import subprocess
import uuid

import psycopg
import pytest
from servers import APPLICANT, LOANS, Logitd, eventually, free_port, program, started_together
from standins import CommitCutter


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def replica(tmp_path):
    (tmp_path / "volume").mkdir()

    def make(url, env=None):
        folder = tmp_path / uuid.uuid4().hex
        return Logitd(folder, f"--database-url={url}", f"--storage-url=file://{tmp_path}/volume", env=env)

    return make


@pytest.fixture
def pgbouncer(postgres):
    """The port of a pooler in transaction mode, with two connections for all of its clients. It has no TLS."""
    port = free_port()
    (postgres.folder / "users").write_text('"postgres" ""\n')
    (postgres.folder / "pgbouncer.ini").write_text(f"""
[databases]
* = host=127.0.0.1 port={postgres.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
default_pool_size = 2
""")
    command = [program("pgbouncer"), "--quiet", "pgbouncer.ini"]
    with subprocess.Popen(command, cwd=postgres.folder, user=postgres.owner) as process:
        yield port
        process.kill()


def execute(url, *statements):
    with psycopg.connect(url, autocommit=True) as database:
        for statement in statements:
            cursor = database.execute(statement)
        return cursor.fetchall() if cursor.description else None


def use_everything(first, second):
    version = first.fit(LOANS)["version"]
    first.json("PUT", "/v1/models/m/log", json={"key": "id", "days": 1})
    eventually("the other logs", lambda: second.call("POST", "/v1/models/m/predict", json=APPLICANT).status_code == 422)
    assert second.json("POST", "/v1/models/m/predict", json=APPLICANT | {"id": 1})["version"] == version
    eventually("it is counted", lambda: first.json("GET", "/v1/models/m/drift")["rows"])
    eventually("it is logged", lambda: first.all("/v1/models/m/decisions/1"))
    assert first.json("DELETE", "/v1/models/m/decisions/1")["decisions"] == 1
    second.json("DELETE", "/v1/models/m?all=true")


def test_replicas_migrate_and_work_through_pgbouncer(postgres, pgbouncer, url, replica):
    pooled = url.replace(f":{postgres.port}/", f":{pgbouncer}/")
    with started_together([replica(pooled), replica(pooled)]) as replicas:
        use_everything(*replicas)


@pytest.mark.parametrize(("query", "words"), [("sslmod=require", "sslmod"), ("ssl=true", "TLS"), ("ssl=1", "ssl")])
def test_a_wish_for_tls_is_never_dropped(postgres, pgbouncer, url, replica, query, words):
    without_tls = url.replace(f":{postgres.port}/", f":{pgbouncer}/")
    assert words in replica(f"{without_tls}?{query}").refusal()
    assert execute(url, "SELECT to_regclass('logitd')") == [(None,)]


def test_roots_are_trusted_as_in_libpq(postgres, url, replica, tmp_path):
    """The server's certificate is for localhost, and the URL has its address."""
    own = postgres.folder / "db/server.crt"
    other = tmp_path / "other.crt"
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=other"]
    subprocess.run([*request, "-keyout", tmp_path / "other.key", "-out", other], check=True, capture_output=True)
    by_name = url.replace("127.0.0.1", "localhost")
    home = tmp_path / "home"
    (home / ".postgresql").mkdir(parents=True)
    shutil.copy(other, home / ".postgresql/root.crt")

    for accepted in [
        replica(f"{url}?sslmode=require"),
        replica(f"{url}?sslmode=verify-ca&sslrootcert={own}"),
        replica(f"{by_name}?sslmode=verify-full&sslrootcert={own}"),
        replica(f"{by_name}?sslrootcert=system", {"SSL_CERT_FILE": str(own)}),
    ]:
        with accepted:
            query = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)"
            assert execute(url, query + " WHERE application_name = 'logitd'") == [(True,)]
    for refused in [
        replica(f"{url}?sslmode=verify-full&sslrootcert={own}"),
        replica(f"{url}?sslmode=require&sslrootcert={other}"),
        replica(f"{url}?sslmode=require", {"HOME": str(home)}),
        replica(f"{by_name}?sslrootcert=system"),
        replica(f"{by_name}?sslmode=verify-full&sslrootcert={other}", {"SSL_CERT_FILE": str(own)}),
    ]:
        assert "certificate" in refused.refusal()


def test_a_server_that_is_named_as_another_machine_is_verified(postgres, pgbouncer, url, replica):
    named = url.replace("127.0.0.1", "db.example") + "?hostaddr=127.0.0.1"
    assert "certificate" in replica(named).refusal()
    without_tls = named.replace(f":{postgres.port}/", f":{pgbouncer}/")
    assert "sslmode=disable" in replica(without_tls).refusal()
    with replica(without_tls + "&sslmode=disable") as server:
        assert server.all("/v1/models") == []


def test_a_role_without_ddl_rights_works_once_the_database_is_migrated(url, replica):
    role = f"role_{uuid.uuid4().hex}"
    execute(url, f"CREATE ROLE {role} LOGIN", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    limited = url.replace("postgres@", f"{role}@")
    assert "a role that may create tables" in replica(limited).refusal()
    with replica(url):
        pass
    execute(url, f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}")
    with replica(limited) as first, replica(limited) as second:
        use_everything(first, second)


def test_someone_elses_tables_are_left_alone(postgres, url, replica):
    names = ["datasets", "jobs", "models", "versions", "aliases", "history", "traffic"]
    execute(url, *[f"CREATE TABLE {name} AS SELECT 'theirs' AS owner" for name in names])
    with replica(url) as server:
        server.fit(LOANS)
    for name in names:
        assert execute(url, f"SELECT * FROM {name}") == [("theirs",)]

    for name in ("logitd", "logitd_jobs"):
        taken = postgres.new_database()
        execute(taken, f"CREATE TABLE {name} AS SELECT 'theirs' AS owner")
        assert name in replica(taken).refusal()
        assert execute(taken, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [(name,)]


def test_a_permanent_error_ends_the_start_without_a_retry(postgres, url, replica):
    execute(url, "CREATE ROLE careful LOGIN PASSWORD 'the-right-one'")
    rules = postgres.folder / "db/pg_hba.conf"
    rules.write_text("host all careful 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
    postgres.control("reload")
    for wrong, words in [
        (url.replace("postgres@", "careful:a-wrong-one@"), "password authentication failed"),
        (url.replace("postgres@", "careful@"), "password"),
        (url.replace("postgres@", "nobody@"), "does not exist"),
        (url + "_absent", "does not exist"),
    ]:
        log = replica(wrong).refusal()
        assert words in log and "waiting to start" not in log and "a-wrong-one" not in log


def test_the_first_host_that_answers_is_used(url, replica):
    with replica(url.replace("@", f"@127.0.0.1:{free_port()},")) as server:
        assert server.fit(LOANS)["version"] == 1


def test_a_commit_whose_answer_is_lost_counts_no_row_twice(postgres, url, replica):
    with CommitCutter(postgres.port, b"INSERT INTO logitd_traffic ", times=2) as cutter:
        through = url.replace(f":{postgres.port}/", f":{cutter.port}/") + "?sslmode=disable"
        with replica(through) as server:
            server.fit(LOANS)

            def counted():
                return sum(rows for (rows,) in execute(url, "SELECT (counts::json ->> 0)::int FROM logitd_traffic"))

            for cuts_left, rows in [(1, 300), (0, 600)]:
                server.json("POST", "/v1/models/m/predict", json=[APPLICANT] * 300)
                eventually("it commits", lambda rows=rows: counted() >= rows)
                assert cutter.cuts_left == cuts_left
            server.json("POST", "/v1/models/m/predict", json=APPLICANT)
            eventually("the last one is counted", lambda: counted() % 2)
            assert server.json("GET", "/v1/models/m/drift")["rows"] == 601


def test_a_number_is_not_used_again_when_the_database_goes_back_under_a_running_replica(url, replica):
    with replica(url) as server:
        for _ in range(3):
            server.fit(LOANS)
        later = [f"DELETE FROM logitd_{table} WHERE version > 1" for table in ("versions", "history")]
        reset = ["UPDATE logitd_models SET last_version = 1", "UPDATE logitd_aliases SET version = 1"]
        execute(url, ";".join(later + reset))
        eventually("it follows", lambda: server.json("POST", "/v1/models/m/predict", json=APPLICANT)["version"] == 1)
        assert server.fit(LOANS)["version"] == 4
