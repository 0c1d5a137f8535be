"""From per-item statistics to scores with intervals."""
