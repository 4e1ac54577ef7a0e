"""Random configurations through every bench. A seed gives the same ones on every machine."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

from codifference.golden.core_config import CoreConfig
from codifference.golden.schedule import ceil_div
from codifference.rtl.cores import class_for
from codifference.sim.chance import Chance
from codifference.sim.checks import design_checks
from codifference.sim.harnesses.kinds import HARNESSES
from codifference.sim.trial import Rig, Trial
from codifference.support.errors import CheckError

# The length of one run of the simulator, which bounds the memory used.
_RUN_CLOCKS = 1 << 20


class Swept(NamedTuple):
    config: CoreConfig
    pixels: int  # of the long stream alone; the benches' own are not counted
    failures: tuple[str, ...]


def random_config(seed: int, kind: str | None = None) -> CoreConfig:
    """Of the given kind of core, or of each in turn as the seed counts up."""
    kinds = list(HARNESSES)
    harness = class_for(HARNESSES, kind or kinds[seed % len(kinds)])
    config: CoreConfig = harness.random_config(Chance(seed))
    return config


def sweep_config(config: CoreConfig, clocks: int, seed: int = 0) -> Swept:
    """All that `verify` checks but the proofs, and then random input for about `clocks` clocks."""
    rig, failures, pixels = Rig(config, seed=seed), [], []
    generator, runs = rig.generator(), ceil_div(clocks, _RUN_CLOCKS)

    def long_stream() -> None:
        for _ in range(runs):
            trial = Trial(config, float_cells=1)
            added = trial.harness.add_stream(trial, clocks // runs, generator)
            rig.run(trial)
            pixels.append(added)

    for _, name, check in [*design_checks(rig), ("bench", "long stream", long_stream)]:
        try:
            check()
        except CheckError as error:
            failures.append(f"{name}: {error}")
    return Swept(config, sum(pixels), tuple(failures))


def sweep_seed(seed: int, clocks: int) -> tuple[int, tuple[str, ...]]:
    """The pixels and failures of one seed. It has its own process, so any crash is one failure."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        try:
            return process.submit(_pixels_and_failures, seed, clocks).result()
        except Exception as error:
            return 0, (f"crashed: {error!r}",)


def _pixels_and_failures(seed: int, clocks: int) -> tuple[int, tuple[str, ...]]:
    return sweep_config(random_config(seed), clocks, seed)[1:]
