"""The commands in the docs, as they are printed, and the output that is shown under them."""

import os
import re
import subprocess
import sys

import pytest
from servers import APPLICANT, BINARY, LOANS, ROOT, Logitd, eventually, postgres_program, program


def blocks(page, heading=None):
    """The page's shell blocks, or those of one section."""
    text = (ROOT / page).read_text()
    if heading:
        text = re.split(r"\n#+ ", text.split(f"# {heading}\n")[1])[0]
    return re.findall(r"```sh\n(.*?)```", text, re.DOTALL)


def shell(script, folder, server, **env):
    path = os.pathsep.join([str(BINARY.parent), os.path.dirname(postgres_program("pg_dump")), os.environ["PATH"]])
    script = 'set -euo pipefail\ncurl() { command curl --silent --fail-with-body "$@"; }\n' + script
    script = script.replace("localhost:8080", f"localhost:{server.port}")
    env = os.environ | env | {"PATH": path, "LOGITD_URL": server.url}
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


EXAMPLE = re.compile(r"```sh\n(?!cargo )(?P<commands>[^`]*)```(\n\n```text\n(?P<shown>[^`]*)```)?")
NUMBER = r"[-+<]?\d[\d,]*(?:\.\d+)?(?:e-?\d+)?"
VARYING = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::[\d.]+Z)?"


def comparable(line, ignored):
    return " ".join(re.sub(ignored, "#", line).split())


def lines_as_printed(shown, printed, ignored):
    """Finds each shown line in the output, in order. An ellipsis stands for whatever is left out."""
    rest = iter(printed.splitlines())
    found = []
    for line in shown.splitlines():
        if line.strip() not in ("", "…"):
            pattern = ".*".join(re.escape(part) for part in comparable(line, ignored).split("…"))
            same = next((each for each in rest if re.fullmatch(pattern, comparable(each, ignored))), None)
            assert same, f"{line}\nis not in this output. LOGITD_REFRESH_DOCS=1 updates figures.\n{printed}"
            if "…" not in line and comparable(same, VARYING) != comparable(line, VARYING):
                line = same
        found.append(line + "\n")
    return "".join(found)


PAGES = ["guide", "api", "data", "commands", "console", "exchange", "decisions", "decision-log", "derived"]
PAGES += ["scorecards", "curves"]


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES)])
def test_a_pages_commands_work_and_print_what_it_shows(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    text = (ROOT / page).read_text()
    examples = list(EXAMPLE.finditer(text))
    script = "exec 2>&1\n"
    for example in examples:
        # An example may show a refusal. A form feed parts its output from the next one's.
        shows_problem = '"status": 4' in (example["shown"] or "")
        script += example["commands"].rstrip() + (" || true" if shows_problem else "") + "\nprintf '\\f'\n"
    with Logitd(tmp_path, "--demo") as server:
        outputs = shell(script, tmp_path, server).split("\f")
    assert examples and len(outputs) == len(examples) + 1

    refresh = bool(os.environ.get("LOGITD_REFRESH_DOCS"))
    for example, printed in reversed(list(zip(examples, outputs, strict=False))):
        if example["shown"]:
            lines = lines_as_printed(example["shown"], printed, f"{VARYING}|{NUMBER}" if refresh else VARYING)
            text = text[: example.start("shown")] + lines + text[example.end("shown") :]
    if refresh:
        (ROOT / page).write_text(text)


def test_the_python_and_javascript_examples_agree(api):
    env = os.environ | {"LOGITD_URL": api.url}
    commands = [sys.executable, ROOT / "examples/score.py"], [program("node"), ROOT / "examples/score.mjs"]
    found = [float(subprocess.check_output([*command, LOANS], env=env)) for command in commands]
    assert found == [api.json("POST", "/v1/models/example/predict", json=APPLICANT)["probability"]] * 2


def assert_restored(server, model, score):
    assert (
        server.json("GET", "/v1/models/m") == model
        and server.json("POST", "/v1/models/m/predict", json=APPLICANT) == score
    )
    assert server.fit(model["dataset"])["fingerprint"] == model["fingerprint"]


def test_a_backup_of_sqlite_restores(tmp_path):
    backup, restore = blocks("docs/operations.md", "With SQLite")
    with Logitd(tmp_path / "old") as server:
        before = server.fit(LOANS), server.json("POST", "/v1/models/m/predict", json=APPLICANT)
        shell(backup, tmp_path, server, LOGITD_DATA_DIR="old/data")
    restored = Logitd(tmp_path / "new")
    shell(restore, tmp_path, restored, LOGITD_DATA_DIR="new/data")
    with restored:
        assert_restored(restored, *before)


def test_a_backup_of_postgresql_restores(postgres, shared, tmp_path):
    backup, restore = blocks("docs/operations.md", "With PostgreSQL")
    with Logitd(tmp_path / "old", *shared) as server:
        before = server.fit(LOANS), server.json("POST", "/v1/models/m/predict", json=APPLICANT)
        shell(backup, tmp_path, server, LOGITD_DATABASE_URL=shared[0].split("=", 1)[1], STORAGE="volume")
    url = postgres.new_database()
    restored = Logitd(tmp_path / "new", "--database-url", url, f"--storage-url=file://{tmp_path}/restored")
    shell(restore, tmp_path, restored, LOGITD_DATABASE_URL=url, STORAGE="restored")
    with restored:
        assert_restored(restored, *before)


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_worked_release_runs_as_printed(tmp_path):
    keys = {"CI_KEY": "ci-0123456789abcdef", "ANN_KEY": "ann-0123456789abcdef"}
    flags = f"--fit-key=ci:{keys['CI_KEY']}", f"--admin-key=ann:{keys['ANN_KEY']}"
    section = (ROOT / "docs/operations.md").read_text().split("## Releases\n")[1].split("\n## ")[0]
    with Logitd(tmp_path, *flags, key=keys["ANN_KEY"]) as server:
        server.fit(LOANS, "credit", cutoff=0.2, exclude=["late_payments"])
        server.fit(LOANS, "staging", cutoff=0.2)
        (tmp_path / "credit.json").write_bytes(server.call("GET", "/v1/models/staging/export").content)
        for example in EXAMPLE.finditer(section):
            printed = shell(example["commands"], tmp_path, server, **keys)
            lines_as_printed(example["shown"] or "", printed, VARYING)
            if "shadow credit@2" in example["commands"]:
                assert server.call("POST", "/v1/models/credit/predict/file?monitor=true", data=LOANS.read_bytes()).ok
                eventually("it is scored", lambda: server.json("GET", "/v1/models/credit/shadow")["records"])
