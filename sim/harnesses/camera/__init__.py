"""Benches of the way in and of the registers, for any core that takes video."""
