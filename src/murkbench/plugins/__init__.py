"""Code of the user's: finding it, the digest of its source, and loading it."""
