"""The figures. Each is as wide as a journal's column."""
