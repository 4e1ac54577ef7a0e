"""Aligned patches for θ models: stacks of them, and how they are cut from pictures."""
