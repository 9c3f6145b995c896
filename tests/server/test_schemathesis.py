import subprocess
import sys
from pathlib import Path


def test_generated_requests_get_documented_answers(lone_server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{lone_server.url()}/openapi.json"]
    command += ["--tls-verify", lone_server.ca_file, "--checks", checks, "--seed", "1", "--max-examples", "40"]
    command += ["--phases", "coverage,fuzzing", "--generation-database", "none"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=200)
    assert result.returncode == 0, result.stdout[-4000:]
    assert "Tested: 7" in result.stdout
    assert lone_server.logged("internal error") == []
