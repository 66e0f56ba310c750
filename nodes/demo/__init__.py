"""The demo: simulated machines, a pipeline, and an inspector whose labels come late."""
