"""Keys, paths and the files under a results folder."""
