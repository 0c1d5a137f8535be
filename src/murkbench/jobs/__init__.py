"""The jobs of a run. Each is a function of a results folder, a list of work, and the threads that it may use."""
