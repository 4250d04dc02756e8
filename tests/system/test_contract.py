"""The server against its own OpenAPI document."""

import subprocess
import sys
from pathlib import Path

from servers import LONG


def test_schemathesis_finds_no_5xx_and_no_reply_outside_the_schema(api, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{api.url}/openapi.yaml", "--checks", checks]
    command += ["--seed=1", f"--max-examples={300 if LONG else 10}", "--suppress-health-check=all"]
    # `predict` also answers an array, which the document describes only at `predict/batch`.
    settings = '[[operations]]\ninclude-operation-id = "predict"\ngeneration.mode = "positive"\n'
    (tmp_path / "schemathesis.toml").write_text(settings)
    # Deleting goes last, so that the demo model is there for the rest.
    for choice in ("--exclude-method=DELETE", "--include-method=DELETE"):
        phases = "examples,coverage,fuzzing" if LONG else "examples,fuzzing"
        subprocess.run([*command, choice, "--phases", phases], cwd=tmp_path, check=True)
    assert '"ERROR"' not in api.log()
