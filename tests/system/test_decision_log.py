"""Through kills, outages and a full disk, every decision that was answered is in the log exactly once."""

import itertools
import random
import resource
import signal
import time
from contextlib import contextmanager, suppress

import pytest
import requests
from load import repeating
from servers import APPLICANT, LOANS, LONG, Logitd, eventually
from standins import S3Standin
from test_docs import blocks, shell
from test_outages import outage

BATCH = 40
KEYS = 20
MANY = 40_000


class Applications:
    """Sends batches and single records, and remembers what became of each. Each has an income of its own."""

    def __init__(self, server):
        self.server = server
        self.incomes = itertools.count(20_000)
        self.answered = {}
        self.refused = set()

    def send(self, count):
        incomes = [next(self.incomes) for _ in range(count)]
        records = [APPLICANT | {"id": income % KEYS, "income": income} for income in incomes]
        try:
            response = self.server.call("POST", "/v1/models/m/predict", json=records)
        except requests.RequestException:
            time.sleep(0.02)
            return
        if response.status_code == 503:
            self.refused.update(incomes)
        else:
            assert response.ok, response.text
            for income, prediction in zip(incomes, response.json()["predictions"], strict=True):
                self.answered[income] = prediction["probability"]
        time.sleep(0.01)

    def single(self):
        self.send(1)

    def batch(self):
        self.send(BATCH)
        time.sleep(0.4)

    def check(self, reader):
        """A record whose answer was cut off may be there or not, and never twice."""

        def kept_if_complete():
            kept = {}
            for key in range(KEYS):
                for decision in reader.all(f"/v1/models/m/decisions/{key}"):
                    income = decision["record"]["income"]
                    assert income not in kept and income % KEYS == key
                    kept[income] = decision["probability"]
            return kept.keys() >= self.answered.keys() and kept

        kept = eventually("every answered decision arrives", kept_if_complete, 30)
        assert self.answered and kept.items() >= self.answered.items()
        assert not self.refused & kept.keys()


def start_log(server):
    server.fit(LOANS)
    server.json("PUT", "/v1/models/m/log", json={"key": "id", "days": 30})


def wait_until_logging(replica):
    eventually("it logs", lambda: replica.call("POST", "/v1/models/m/predict", json=APPLICANT).status_code == 422)


@contextmanager
def full_disk(server, largest_file):
    """No file of the server's can grow past this size."""
    before = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (largest_file, before[1]))
    try:
        yield
    finally:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)


def test_200_kills(tmp_path):
    draw = random.Random(1)
    with Logitd(tmp_path) as server:
        start_log(server)
        applications = Applications(server)
        with repeating(applications.single, applications.single, applications.batch):
            for kill in range(200):
                # Some runs are long enough to merge what the others left.
                time.sleep(draw.uniform(0, 2.5 if kill % 40 == 39 else 0.08))
                server.restart(signal.SIGKILL)
        applications.check(server)
        assert not applications.refused
        print(f"{len(applications.answered)} decisions")


@pytest.mark.parametrize("storage", ["volume", "s3"])
def test_a_database_outage_with_a_kill_in_it(postgres, shared, s3, tmp_path, storage):
    flags = shared if storage == "volume" else (shared[0], "--storage-url=s3://logitd/outage")
    with Logitd(tmp_path / "a", *flags, env=s3.env) as reader, Logitd(tmp_path / "b", *flags, env=s3.env) as scorer:
        start_log(reader)
        wait_until_logging(scorer)
        applications = Applications(scorer)
        with repeating(applications.single):
            applications.batch()
            with outage(postgres):
                applications.batch()
                scorer.restart(signal.SIGKILL)
                before = len(applications.answered)
                applications.batch()
                assert len(applications.answered) >= before + BATCH
        eventually("the database is back", lambda: reader.call("GET", "/v1/datasets").ok)
        applications.check(reader)
        assert not applications.refused

        table = "id,default\n" + "".join(f"{key},{key % 2}\n" for key in range(KEYS))
        dataset = reader.json("POST", "/v1/models/m/outcomes", data=table)
        assert dataset["rows"] == KEYS
        erased = scorer.json("DELETE", "/v1/models/m/decisions/0")
        assert erased["decisions"] >= 3 and erased["datasets"] == [dataset["id"]]
        assert reader.all("/v1/models/m/decisions/0") == []


def test_a_full_disk_refuses_what_it_cannot_keep(tmp_path):
    with Logitd(tmp_path) as server:
        start_log(server)
        applications = Applications(server)
        # At 2,000 bytes a few single records fit, and then a write breaks off in the middle.
        for largest_file in (2000, 0):
            applications.batch()
            with full_disk(server, largest_file), repeating(applications.single, applications.single):
                refused = len(applications.refused)
                applications.batch()
                assert len(applications.refused) >= refused + BATCH
                time.sleep(2)
        applications.batch()
        server.restart(signal.SIGKILL)
        applications.check(server)


def test_a_replica_that_is_stopped_leaves_nothing_in_its_data_dir(shared, tmp_path):
    with Logitd(tmp_path / "a", *shared) as reader, Logitd(tmp_path / "b", *shared, "--drain-seconds=0") as scorer:
        start_log(reader)
        wait_until_logging(scorer)
        applications = Applications(scorer)
        applications.send(BATCH)
        assert scorer.stop(signal.SIGTERM) == 0
        assert not list(tmp_path.glob("b/data/journal/*"))
        applications.check(reader)


def test_an_erasure_that_s3_denies_is_not_called_done_and_is_finished_later(tmp_path):
    with S3Standin() as s3, Logitd(tmp_path, "--storage-url=s3://logitd", env=s3.env) as server:
        server.fit(LOANS, unseen="average")
        server.json("PUT", "/v1/models/m/log", json={"key": "id", "days": 30})
        server.json("POST", "/v1/models/m/predict", json=APPLICANT | {"id": "A-1", "housing": "Zq8Xw3Vk5Jy"})

        def is_stored():
            return any(b"Zq8Xw3Vk5Jy" in content for content in list(s3.objects.values()))

        eventually("it reaches the bucket", is_stored)
        s3.denied = {"DELETE"}
        assert "denied" in server.call("DELETE", "/v1/models/m/decisions/A-1").json()["detail"]
        assert is_stored() and server.all("/v1/models/m/decisions/A-1") == []
        s3.denied = set()
        eventually("the bytes go", lambda: not is_stored())


def send_many(server, first):
    """They make a segment that is large enough to be encrypted."""
    keys = range(first, first + MANY)
    server.json("POST", "/v1/models/m/predict", json=[APPLICANT | {"id": key, "income": 20_000 + key} for key in keys])
    assert server.all(f"/v1/models/m/decisions/{first}")


def count_kept(server, keys):
    """How many of the first keys have a decision."""
    table = "id,default\n" + "".join(f"{key},0\n" for key in range(keys))
    return server.json("POST", "/v1/models/m/outcomes", data=table)["rows"]


def test_an_erasure_on_s3_writes_a_small_part_of_the_log(tmp_path):
    with S3Standin() as s3, Logitd(tmp_path, "--storage-url=s3://logitd", env=s3.env) as server:
        start_log(server)
        send_many(server, 0)
        before = {name: content for name, content in s3.objects.items() if name.startswith("decisions/")}
        names = []
        s3.before_put = names.append
        assert server.json("POST", "/v1/models/m/erasures", json={"keys": ["1", "2", "3"]})["decisions"] == 3
        assert 0 < sum(len(s3.objects[name]) for name in names) < sum(map(len, before.values())) / 20
        assert [name.rsplit(".")[-1] for name in before.keys() - s3.objects.keys()] == ["keyring"]
        assert count_kept(server, MANY) == MANY - 3


@pytest.mark.parametrize("storage", ["own", "s3"])
def test_kills_during_erasures_lose_no_other_decision(s3, tmp_path, storage):
    draw = random.Random(2)
    flags = ["--storage-url=s3://logitd/erasures"] if storage == "s3" else []
    with Logitd(tmp_path, *flags, env=s3.env) as server:
        start_log(server)
        for part in range(3):
            send_many(server, part * MANY)
        unerased = draw.sample(range(3 * MANY), 3 * MANY)
        erased = []

        def erase_some():
            some = unerased[-5:]
            with suppress(requests.RequestException):
                server.json("POST", "/v1/models/m/erasures", json={"keys": list(map(str, some))})
                erased.extend(unerased.pop() for _ in some)
            time.sleep(0.005)

        with repeating(erase_some):
            for kill in range(200 if LONG else 20):
                # Some runs are long enough to merge what the others left.
                time.sleep(draw.uniform(0, 2.5 if kill % 10 == 9 else 0.2))
                server.restart(signal.SIGKILL)
        # The last call may have been cut off.
        erase_some()
        assert erased and count_kept(server, 3 * MANY) == len(unerased)
        for key in erased[:20]:
            assert not server.all(f"/v1/models/m/decisions/{key}")
        for key in unerased[:100]:
            (decision,) = server.all(f"/v1/models/m/decisions/{key}")
            assert decision["record"]["income"] == 20_000 + key


def test_a_backup_that_is_made_under_load_has_every_earlier_decision(tmp_path):
    backup, restore = blocks("docs/operations.md", "With SQLite")
    with Logitd(tmp_path / "old") as server:
        start_log(server)
        applications = Applications(server)

        def send_and_store():
            applications.single()
            server.all("/v1/models/m/decisions/0")

        with repeating(send_and_store):
            time.sleep(3)
            earlier = dict(list(applications.answered.items())[:-1])
            shell(backup, tmp_path, server, LOGITD_DATA_DIR="old/data")
    restored = Logitd(tmp_path / "new")
    shell(restore, tmp_path, restored, LOGITD_DATA_DIR="new/data")
    applications.answered = earlier
    with restored:
        applications.check(restored)
