"""Readers of annotation files, and the items they give."""
