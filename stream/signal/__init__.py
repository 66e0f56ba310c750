"""From chunks as sensors send them to clean windows, with no socket and no clock."""
