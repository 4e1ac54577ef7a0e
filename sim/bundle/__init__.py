"""A core as a complete block: everything that `generate` writes."""

from pathlib import Path

from codifference.golden.core_config import CoreConfig
from codifference.rtl.export import DEFAULT_NAME
from codifference.sim.bundle.block import Target, bundle
from codifference.sim.bundle.folder import write_files


def write_bundle(
    config: CoreConfig,
    folder: Path | str,
    name: str = DEFAULT_NAME,
    clock_mhz: float | None = None,
    *,
    pixel_clock_mhz: float | None = None,
    target: Target | None = None,
) -> list[Path]:
    """Write the block into `folder`. It replaces an earlier block, never the user's work."""
    files = bundle(config, name, clock_mhz, pixel_clock_mhz=pixel_clock_mhz, target=target)
    return write_files(Path(folder), name, files)
