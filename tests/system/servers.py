"""logitd, PostgreSQL, SeaweedFS and nginx, each on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import requests

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("LOGITD", ROOT / "target/release/logitd"))
LOANS = ROOT / "examples/loans.csv"
APPLICANT = {"age": 41, "income": 52000, "debt_ratio": 0.3, "late_payments": 0, "housing": "rent"}
LONG = bool(os.environ.get("LOGITD_TEST_LONG"))
# Each of pytest's workers has ports of its own.
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_ports = iter(range(20000 + WORKER * 4000 + os.getpid() % 8 * 300, 32700))


def free_port():
    """From below the range that outgoing connections use, so that a restart finds its port still free."""
    for port in _ports:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)):
                return port


def eventually(what, holds, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        try:
            if found := holds():
                return found
        except requests.ConnectionError:
            pass
        assert time.monotonic() < deadline, f"never: {what}"
        time.sleep(0.02)


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"]))
    assert found, f"{name} is not installed; see docs/development.md"
    return found


class Client:
    # What else a fit needs to go live, whatever was live before.
    promotion = {"breaking": True}

    def __init__(self, url, key=None):
        self.url, self.headers = url, {"Authorization": f"Bearer {key}"} if key else {}

    def call(self, method, path, headers=None, **arguments):
        return requests.request(
            method, self.url + path, headers=self.headers | (headers or {}), timeout=120, **arguments
        )

    def json(self, method, path, **arguments):
        response = self.call(method, path, **arguments)
        assert response.ok, response.text
        return response.json() if response.content else None

    def all(self, path):
        items, after = [], None
        while True:
            page = self.json("GET", path, params={"after": after})
            items += page["items"]
            if not (after := page["next"]):
                return items

    def upload(self, table, **query):
        body = table.read_bytes() if isinstance(table, Path) else table.to_csv(index=False).encode()
        return self.json("POST", "/v1/datasets", data=body, params=query)["id"]

    def fit(self, table, name="m", **options):
        """Returns the new version, which goes live."""
        options = {"dataset": table if isinstance(table, str) else self.upload(table), "target": "default"} | options
        job = self.json("POST", f"/v1/models/{name}/fit?wait=110", json=options | {"promote": True} | self.promotion)
        return self.json("GET", f"/v1/models/{name}@{job['version']}")

    def probabilities(self, frame, name="m"):
        records = frame.astype(object).where(frame.notna(), None).to_dict("records")
        answer = self.json("POST", f"/v1/models/{name}/predict", json=records)
        return [each["probability"] for each in answer["predictions"]]


class Logitd(Client):
    def __init__(self, folder, *flags, key=None, env=None, binary=BINARY):
        self.binary = binary
        self.folder, self.port, self.flags, self.env = folder, free_port(), flags, env or {}
        super().__init__(f"http://127.0.0.1:{self.port}", key)
        folder.mkdir(parents=True, exist_ok=True)

    def spawn(self):
        command = [
            self.binary,
            "serve",
            f"--listen=127.0.0.1:{self.port}",
            "--data-dir",
            self.folder / "data",
            *self.flags,
        ]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | self.env)

    def refusal(self):
        """The log of a server that must refuse to start."""
        self.spawn()
        try:
            assert self.process.wait(30) == 1
        finally:
            self.process.kill()
        return self.log()

    def ready(self):
        assert self.process.poll() is None, self.log()
        return self.call("GET", "/readyz").ok

    def __enter__(self):
        self.spawn()
        eventually("logitd is ready", self.ready)
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    def stop(self, how):
        self.process.send_signal(how)
        return self.process.wait(60)

    def restart(self, how):
        code = self.stop(how)
        self.__enter__()
        return code

    def log(self):
        return (self.folder / "log").read_text()

    def status(self, field):
        """A number from /proc, such as VmRSS in KiB."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field + ":"))


@contextmanager
def started_together(replicas):
    with ExitStack() as stack:
        for replica in replicas:
            replica.spawn()
            stack.push(replica)
        for replica in replicas:
            eventually("each is ready", replica.ready)
        yield replicas


def postgres_program(name):
    return program(name, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))


class Postgres:
    """With TLS, under a certificate for localhost."""

    def __init__(self):
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        self.owner = "postgres" if os.geteuid() == 0 else None
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        if self.owner:
            shutil.chown(self.folder, self.owner)
        self.run(
            postgres_program("initdb"), "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync", "db"
        )
        self.run(
            *"openssl req -x509 -nodes -newkey rsa:2048 -keyout db/server.key -out db/server.crt".split(),  # noqa: SIM905
            *("-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"),
            *("-addext", "basicConstraints=critical,CA:FALSE"),
        )
        # With fsync, a restart after an outage would first sync every database that the tests have made.
        settings = f"-c fsync=off -c ssl=on -c listen_addresses=127.0.0.1 -c port={self.port} -k {self.folder}"
        self.control("start", "--options", settings)

    def run(self, *command):
        subprocess.run(command, user=self.owner, cwd=self.folder, check=True, capture_output=True)

    def control(self, *arguments):
        self.run(postgres_program("pg_ctl"), "--pgdata=db", "--log=log", "--wait", *arguments)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url.rsplit("/", 1)[0] + "/" + name

    def close(self):
        self.control("stop", "--mode=immediate")
        shutil.rmtree(self.folder)


class Seaweed:
    """An S3 server with static keys and the bucket `logitd`."""

    def __init__(self, folder):
        port, key, secret = free_port(), "test-key", "test-secret"
        self.url = f"http://127.0.0.1:{port}"
        self.env = {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret}
        self.env |= {"AWS_ENDPOINT": self.url, "AWS_ALLOW_HTTP": "true"}
        identity = {"name": "test", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {
            f"{part}.port{kind}": free_port()
            for part in ("master", "volume", "filer", "admin")
            for kind in ("", ".grpc")
        }
        ports |= {"s3.port": port, "s3.port.grpc": free_port(), "s3.port.iceberg": 0}
        # Without these it listens on every address and reports home.
        flags = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-webdav=false", "-admin.ui=false"]
        flags += [f"-{name}={number}" for name, number in ports.items()] + ["-dir=.", "-s3.config=s3.json"]
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen([program("weed"), "mini", *flags], cwd=folder, stdout=log, stderr=log)
        eventually("the bucket exists", lambda: self.curl("/logitd", "-X", "PUT") is not None)
        eventually("the bucket takes files", lambda: self.curl("/logitd/probe", "-X", "PUT", "-d", "x") is not None)

    def curl(self, path, *arguments):
        user = f"{self.env['AWS_ACCESS_KEY_ID']}:{self.env['AWS_SECRET_ACCESS_KEY']}"
        command = ["curl", "-sf", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", user, *arguments, self.url + path]
        done = subprocess.run(
            [*command, "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"], capture_output=True, text=True
        )
        return None if done.returncode else done.stdout

    def close(self):
        self.process.kill()
        self.process.wait()


class Nginx(Client):
    """Runs deploy/nginx.conf, with only its addresses and paths changed."""

    def __init__(self, folder, replicas, key):
        port, text = free_port(), (ROOT / "deploy/nginx.conf").read_text()
        super().__init__(f"http://127.0.0.1:{port}", key)
        for number, replica in enumerate(replicas, 1):
            text = text.replace(f"logitd-{number}:8080", f"127.0.0.1:{replica.port}")
        paths = "".join(
            f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        text = text.replace("listen 8080;", f"listen 127.0.0.1:{port};").replace("http {", "http {" + paths)
        (folder / "nginx.conf").write_text(text)
        settings = f"daemon off; pid {folder}/nginx.pid; {'user root;' if os.geteuid() == 0 else ''}"
        self.command = [program("nginx"), "-c", folder / "nginx.conf", "-e", folder / "nginx.log", "-g", settings]

    def __enter__(self):
        self.process = subprocess.Popen(self.command)
        eventually("nginx answers", lambda: self.call("GET", "/readyz").ok)
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
