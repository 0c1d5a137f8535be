"""The jobs of a run. Each reads the frozen plan and writes keyed files."""
