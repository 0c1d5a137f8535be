"""Models: their settings, their identity, and the backends that ask them."""
