"""Metrics: per-item statistics, and one function from their sums to a score."""
