"""How each kind of core is fed, what must come back, and how it is tested."""
