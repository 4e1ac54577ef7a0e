"""A core as a complete block: everything that `generate` writes."""

from codifference.sim.bundle.block import bundle, write_bundle

__all__ = ["bundle", "write_bundle"]
