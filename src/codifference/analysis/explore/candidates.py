"""A sweep of word lengths and lanes: what each choice costs in accuracy, area and speed."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import getitem
from pathlib import Path
from typing import Any

from codifference.analysis.explore.jobs import Workers, dask_cluster, file_digests, run_jobs
from codifference.analysis.explore.measures import DEFAULT_MEASURE, MEASURES
from codifference.boards.flows.targets import find_target
from codifference.golden.config import Config
from codifference.golden.word_lengths import clip_derivatives
from codifference.support.errors import CheckError
from codifference.support.folders import find_images


@dataclass(frozen=True)
class Point:
    """One candidate that fits the part."""

    config: Config
    error: float
    luts: int
    flip_flops: int
    block_rams: int
    dsps: int
    fmax_mhz: float

    @property
    def cells(self) -> int:
        """A logic cell is a LUT and a flip-flop."""
        return max(self.luts, self.flip_flops)

    @property
    def megapixels_per_second(self) -> float:
        return self.fmax_mhz * self.config.lanes

    def beats(self, other: "Point") -> bool:
        """Whether this is no worse in error, logic or speed, and better in one of them."""
        ours, theirs = ((p.error, p.cells, -p.megapixels_per_second) for p in (self, other))
        return ours != theirs and all(a <= b for a, b in zip(ours, theirs, strict=True))


@dataclass(frozen=True)
class Exploration:
    target: str
    measure: str
    points: list[Point]  # Smallest first.
    failures: dict[Config, str]  # Candidates that the tools could not build for the part.

    def front(self) -> list[Point]:
        return [p for p in self.points if not any(other.beats(p) for other in self.points)]

    def cheapest(self, tolerance: float, megapixels_per_second: float = 0) -> Point:
        """The point of least logic within the limits. Raises `CheckError` if there is none."""
        quick = [p for p in self.points if p.megapixels_per_second >= megapixels_per_second]
        if not quick:
            best = max(point.megapixels_per_second for point in self.points)
            raise CheckError(f"no candidate is fast enough; the best takes {best:.0f} Mpixel/s")
        # The exact core is within a tolerance of 0: what is left is the reference's rounding.
        fitting = [point for point in quick if point.error <= tolerance or point.config.exact]
        if not fitting:
            best = min(point.error for point in quick)
            raise CheckError(
                f"no candidate is within the tolerance; the best {self.measure} is {best:.3g}"
            )
        return fitting[0]


def default_sweep(base: Config, *, keep_lanes: bool = False) -> dict[str, Sequence[int]]:
    """Arguments for `candidates` that sweep what `base` leaves open."""
    bits = [*range(3, 8), *range(8, base.pixel_bits, 2)]
    laned = base.core == "video" and base.cell.width % 2 == 0 and not keep_lanes
    return {
        "feature_bits": () if base.feature_bits else bits,
        "clips": () if base.clip_bits else (0, 1),
        "lanes": (1, 2) if laned else (),
    }


def candidates(
    base: Config,
    *,
    feature_bits: Sequence[int] = (),
    clips: Sequence[int] = (),
    fraction_bits: Sequence[int] = (),
    lanes: Sequence[int] = (),
) -> list[Config]:
    """Every combination, and the exact core for each number of lanes.

    What is not swept stays as in `base`. `clips` are halvings, as for `clip_derivatives`.
    """
    axes: dict[str, Sequence[Any]] = {
        "feature_bits": feature_bits,
        "clip_bits": [clip_derivatives(base.features, halvings) for halvings in clips],
        "fraction_bits": fraction_bits,
        "lanes": lanes,
    }
    swept = {field: values for field, values in axes.items() if values}
    configs = [
        base.replace(**dict(zip(swept, row, strict=True))) for row in product(*swept.values())
    ]
    distinct: dict[object, Config] = {}
    for config in [*(config.with_exact_words() for config in configs), *configs]:
        distinct.setdefault((config.words, config.fraction_bits, config.lanes), config)
    return list(distinct.values())


def explore(
    pictures: Sequence[Path | str],
    configs: Sequence[Config],
    target: str,
    *,
    measure: str = DEFAULT_MEASURE,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Exploration:
    """Measure each configuration on the pictures, then place and route it.

    Only synthesis goes to a Dask `scheduler`, so its workers need no access to the pictures.
    """
    find_target(target)
    keys = MEASURES[measure]
    files = find_images(pictures)
    # Lanes change no result.
    arithmetic = list(dict.fromkeys(config.replace(lanes=1) for config in configs))
    here = Workers(jobs)
    calls = [(files, config) for config in arithmetic]
    summaries = run_jobs(_summary, calls, "Accuracy", here, file_digests(files))
    with dask_cluster(scheduler) if scheduler else nullcontext(here) as workers:
        costs = run_jobs(_cost, [(config, target) for config in configs], "Synthesis", workers)

    points, failures = [], {}
    for config, cost in zip(configs, costs, strict=True):
        if isinstance(cost, Exception):
            failures[config] = str(cost)
        else:
            summary = summaries[arithmetic.index(config.replace(lanes=1))]
            points.append(Point(config, reduce(getitem, keys, summary), **cost))
    if not points:
        raise costs[0]
    points.sort(key=lambda point: (point.cells, point.block_rams, point.error))
    return Exploration(target, measure, points, failures)


def _summary(files: list[Path], config: Config) -> dict[str, Any]:
    from codifference.analysis.accuracy.descriptors import measure_accuracy

    return measure_accuracy(files, config).as_dict()


def _cost(config: Config, target: str) -> dict[str, Any]:
    from codifference.boards.flows.synthesis import synthesise

    # Where multipliers go untimed, a candidate that used them would have no clock rate.
    report = synthesise(config, target, dsp=not find_target(target).family.untimed)
    figures = ("luts", "flip_flops", "block_rams", "dsps", "fmax_mhz")
    return {name: getattr(report, name) for name in figures}
