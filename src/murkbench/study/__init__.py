"""A study: its config, its grid of cells, their keys, and the plan of a run."""
