"""A cluster: its life, its settings, its statistics and its clients."""
