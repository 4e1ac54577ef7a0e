import dataclasses
import json
from types import SimpleNamespace

import numpy as np
import pytest

from codifference.analysis import verify as verifying
from codifference.golden.config import Config
from codifference.golden.theta_model import ThetaModel
from codifference.rtl.cores import generate_design
from codifference.sim.formal.checker import Conclusion, Result
from codifference.sim.harnesses.harness import Proof
from codifference.sim.harnesses.region import RegionHarness
from codifference.support.sizes import Size

FLAGS = ("--features", "a:2,b:2", "--cell", "3x1")
UNHURRIED = ("--time-limit", 10**6)
CONFIG = Config(features="a:2,b:2", cell="3x1")


def checks(outcome):
    return {check["name"]: check for check in json.loads(outcome.out)["checks"]}


def test_a_good_core_passes_and_bounded_proofs_say_so(cli):
    outcome = cli("verify", *FLAGS, *UNHURRIED, "--json")
    found = checks(outcome)
    assert outcome.status == 0 and {check["status"] for check in found.values()} == {"pass"}
    assert {check["kind"] for check in found.values()} == {"lint", "cells", "bench", "proof"}
    assert found["stream rules"]["detail"] == "unbounded"
    assert found["⊕ formula, one region (miniature)"]["detail"].startswith("bounded: ")


def test_a_wrong_core_fails_in_one_table(cli, monkeypatch):
    design = generate_design(CONFIG.replace(zero_sign="zero"))
    extra = "wire [15:0] square = s_axis_tdata * s_axis_tdata;\nassign undeclared = 0;\nendmodule"
    wrong = dataclasses.replace(design, verilog=design.verilog.replace("endmodule", extra, 1))
    monkeypatch.setattr(verifying, "generate_design", lambda _: wrong)
    outcome = cli("verify", *FLAGS, "--no-proofs")
    assert outcome.status == 1 and all(line[0] == "|" for line in outcome.out.splitlines())
    for name in ("verilator --lint-only", "no multiplier", "corner cases"):
        (row,) = (line for line in outcome.out.splitlines() if name in line)
        assert "FAIL" in row and name in outcome.err


@pytest.mark.parametrize(
    ("verdict", "status"),
    [
        (Conclusion.UNDECIDED, "open"),
        (Conclusion.REFUTED, "FAIL"),
        (Conclusion.UNREACHABLE, "FAIL"),
    ],
)
def test_only_a_finished_proof_passes(cli, monkeypatch, verdict, status):
    results = [Result("one", Conclusion.PROVED, 0), Result("other", verdict, 9)]
    proof = Proof("queues", lambda: SimpleNamespace(check=lambda _: results))
    monkeypatch.setattr(RegionHarness, "proofs", lambda *_: [proof])
    outcome = cli("verify", *FLAGS, "--json")
    assert (outcome.status, checks(outcome)["queues"]["status"]) == (1, status)


def test_the_inferred_baseline_may_multiply(cli):
    outcome = cli("verify", *FLAGS, "--operator", "covariance", "--no-proofs", "--json")
    assert (outcome.status, checks(outcome)["no multiplier"]["status"]) == (0, "skip")


def test_a_theta_core_passes(cli, tmp_path):
    counts = np.random.default_rng(0).multinomial(300, np.full(256, 1 / 256), (2, 10))
    ThetaModel(Size(4, 3), np.arange(10), ("a", "b"), counts, 8).save(tmp_path / "m.npz")
    outcome = cli("verify", "--model", tmp_path / "m.npz", *UNHURRIED, "--json")
    assert outcome.status == 0
    assert {"wrong lengths", "stream rules", "queues"} <= checks(outcome).keys()
