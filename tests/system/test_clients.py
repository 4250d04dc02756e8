"""Clients that are generated from openapi.yaml, compiled, and run against a server."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from servers import LOANS, ROOT, Logitd, program

DOCUMENT = ROOT / "openapi.yaml"
CALLERS = Path(__file__).with_name("generated")
KEY = "a-key-for-generated-clients"
RECORD = {"age": 23, "income": None, "debt_ratio": 0.7, "late_payments": 2, "housing": "rent"}
ENVIRONMENT = os.environ | {"REDOCLY_TELEMETRY": "off", "REDOCLY_SUPPRESS_UPDATE_NOTICE": "true"}
SHORT_RUN = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def node_modules():
    return Path(run(CALLERS / "install", cwd=ROOT).strip())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Logitd(tmp_path_factory.mktemp("logitd"), f"--admin-key={KEY}", key=KEY) as server:
        yield server


def assert_calls(server, model, *command, cwd):
    """Each caller uploads, fits `model`, scores, and prints what it read from the typed answers."""
    found = json.loads(run(*command, server.url, KEY, LOANS, cwd=cwd))
    answer = server.json("POST", f"/v1/models/{model}/predict?explain=true", json=RECORD)
    assert found == {
        "rows": 2000,
        "probabilities": [answer["probability"]] * 3,
        "decision": "decline",
        "reason": "debt_ratio",
        "contribution": answer["contributions"]["age"],
        "refusal": "invalid_record",
    }


def test_the_default_rules_of_redocly_and_spectral_find_no_error(node_modules, tmp_path):
    run(node_modules / ".bin/redocly", "lint", DOCUMENT, cwd=tmp_path)
    (tmp_path / ".spectral.yaml").write_text('extends: ["spectral:oas"]')
    run(node_modules / ".bin/spectral", "lint", DOCUMENT, cwd=tmp_path)


def test_python(server, tmp_path):
    (tmp_path / "settings.yaml").write_text("post_hooks: []")
    generate = [Path(sys.executable).with_name("openapi-python-client"), "generate", "--config=settings.yaml"]
    run(*generate, "--path", DOCUMENT, "--meta=none", "--output-path=logitd_client", cwd=tmp_path)
    # The generator leaves out, with only a warning, any route that it cannot describe.
    routes = [file for file in (tmp_path / "logitd_client/api").glob("*/*.py") if file.stem != "__init__"]
    assert len(routes) == DOCUMENT.read_text().count("operationId:")
    shutil.copy(CALLERS / "caller.py", tmp_path)
    assert_calls(server, "python", sys.executable, "caller.py", cwd=tmp_path)


def test_typescript(server, node_modules, tmp_path):
    (tmp_path / "node_modules").symlink_to(node_modules)
    for name in ("package.json", "caller.ts"):
        shutil.copy(CALLERS / name, tmp_path)
    run(node_modules / ".bin/openapi-typescript", DOCUMENT, "--output=logitd.ts", cwd=tmp_path)
    settings = ["--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"]
    run(node_modules / ".bin/tsc", *settings, "caller.ts", cwd=tmp_path)
    assert_calls(server, "typescript", program("node"), "caller.js", cwd=tmp_path)


def test_java(server, tmp_path):
    """On the JDK's own HTTP client, whose few libraries are in the generator's jar and in Debian."""
    generator = Path(find_spec("openapi_generator_cli").origin).with_name("openapi-generator.jar")
    settings = ["--library=native", "--additional-properties=openApiNullable=false,useSingleRequestParameter=true"]
    settings += ["--parameter-name-mappings=wait=waitSeconds"]
    settings += ["--global-property=modelTests=false,modelDocs=false,apiTests=false,apiDocs=false"]
    run("java", *SHORT_RUN, "-jar", generator, "generate", "-i", DOCUMENT, "-g", "java", *settings, cwd=tmp_path)
    debian = [f"/usr/share/java/{name}.jar" for name in ("httpmime", "geronimo-annotation-1.3-spec")]
    classes = ["-cp", os.pathsep.join([str(generator), *debian, "classes"])]
    sources = [*(tmp_path / "src/main").rglob("*.java"), CALLERS / "Caller.java"]
    run("javac", *(f"-J{flag}" for flag in SHORT_RUN), "-proc:none", *classes, "-d", "classes", *sources, cwd=tmp_path)
    assert_calls(server, "java", "java", *SHORT_RUN, *classes, "Caller", cwd=tmp_path)
