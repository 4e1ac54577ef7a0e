"""How a network is learnt. Only training imports this package, as JAX is slow to load."""
