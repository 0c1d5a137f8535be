"""The library's front door: what `import murkbench` gives, and the commands call."""
