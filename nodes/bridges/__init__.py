"""Bridges: each reads one kind of device or broker, publishes what comes, and reconnects by itself."""
