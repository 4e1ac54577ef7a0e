"""Every check that applies to one configuration: lint, benches and proofs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from codifference.golden.core_config import CoreConfig
from codifference.rtl.cores import generate_design
from codifference.rtl.export import Design
from codifference.sim.checks import design_checks
from codifference.sim.formal.checker import TIME_LIMIT, Conclusion
from codifference.sim.harnesses.harness import Proof
from codifference.sim.harnesses.kinds import harness_for
from codifference.sim.trial import Rig
from codifference.support.errors import CheckError
from codifference.support.progress import track
from codifference.support.text import table

# An open proof ran out of time, with no fault found. A skipped check does not apply.
Status = Literal["pass", "FAIL", "open", "skip"]
Outcome = tuple[Status, str]


class Check(NamedTuple):
    kind: str
    name: str
    status: Status
    detail: str


@dataclass(frozen=True)
class Verification:
    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        return all(check.status in ("pass", "skip") for check in self.checks)

    def as_dict(self) -> dict[str, object]:
        return {"passed": self.passed, "checks": [check._asdict() for check in self.checks]}

    def summary(self) -> str:
        return table(["kind", "check", "result", "detail"], self.checks)

    def require_passed(self) -> None:
        """Raise `CheckError` if a check failed, or a proof was left open."""
        if failed := [check.name for check in self.checks if check.status == "FAIL"]:
            raise CheckError(f"these checks failed: {', '.join(failed)}")
        if not self.passed:
            raise CheckError("a proof ran out of time, with no fault found; raise the time limit")


def verify(
    config: CoreConfig,
    *,
    engine: str = "bulk",
    seed: int = 0,
    proofs: bool = True,
    time_limit: int = TIME_LIMIT,
    design: Design | None = None,
) -> Verification:
    """Run every check, whatever fails. `time_limit` is in seconds, for each claim of a proof.

    `design` can stand in for the core's Verilog, in the checks that read it.
    """
    design = design or generate_design(config)
    steps = [
        (kind, name, partial(_attempt, check))
        for kind, name, check in design_checks(Rig(config, engine, design, seed))
    ]
    if proofs:
        steps += [
            ("proof", proof.name, partial(_prove, proof, time_limit))
            for proof in harness_for(config).proofs(design)
        ]
    return Verification(
        tuple(Check(kind, name, *run()) for kind, name, run in track(steps, "Verifying"))
    )


def _attempt(check: Callable[[], str | None]) -> Outcome:
    try:
        exemption = check()
    except CheckError as error:
        return "FAIL", str(error)
    return ("skip", exemption) if exemption else ("pass", "")


def _prove(proof: Proof, seconds: int) -> Outcome:
    results = proof.monitor().check(seconds)
    for result in results:
        if result.failed:
            return "FAIL", f"{result.goal}: {result}"
    for result in results:
        if result.verdict is Conclusion.UNDECIDED:
            return "open", f"{result.goal}: {result}"
    # The weakest claim speaks for all.
    bounded = [result.clocks for result in results if result.verdict is Conclusion.BOUNDED]
    return "pass", f"bounded: {min(bounded)} clocks" if bounded else "unbounded"
