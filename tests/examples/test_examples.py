import os
import subprocess
import sys
from pathlib import Path

import pytest

from codifference.support.tools import search_path

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path):
    # cocotb's runner changes its ways when it finds itself under pytest.
    environment = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    environment["PATH"] = search_path()
    return lambda *command: subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True
    )


def test_amaranth_design(run):
    assert run(sys.executable, EXAMPLES / "amaranth_design.py").stdout == "together\nopposed\n"


def test_verilog_top(run):
    assert "\n. . . .\n. # # .\n" in run("sh", EXAMPLES / "verilog_top" / "run.sh").stdout


def test_cocotb_test_passes_and_can_fail(run, tmp_path):
    example = EXAMPLES / "cocotb_test.py"
    passed = run(sys.executable, example)
    assert passed.returncode == 0 and "PASS=1" in passed.stdout
    wrong = tmp_path / "wrong.py"
    wrong.write_text(example.read_text().replace("region(vectors)", "region(vectors // 2)"))
    failed = run(sys.executable, wrong)
    assert failed.returncode == 1 and "region 0, sum_depth: expected" in failed.stdout
