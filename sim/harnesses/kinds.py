"""The harness of each kind of core."""

from codifference.golden.core_config import CoreConfig
from codifference.rtl.cores import class_for
from codifference.sim.harnesses.harness import Bench, Harness

HARNESSES = {
    "region": "codifference.sim.harnesses.region:RegionHarness",
    "video": "codifference.sim.harnesses.video.harness:VideoHarness",
    "theta": "codifference.sim.harnesses.theta:ThetaHarness",
    "network": "codifference.sim.harnesses.network.harness:NetworkHarness",
    "coordinates": "codifference.sim.harnesses.network.coordinates:CoordinateHarness",
}


def harness_for(config: CoreConfig) -> Harness:
    narrowed = getattr(config, "output", None) == "coordinates"
    kind = "coordinates" if narrowed else getattr(config, "core", config)
    harness: Harness = class_for(HARNESSES, kind)(config)
    return harness


def benches_for(config: CoreConfig, engine: str = "bulk") -> tuple[Bench, ...]:
    harness = harness_for(config)
    return harness.benches + (harness.long_benches if engine == "bulk" else ())
