"""Runs a pipeline's shards on a Ray cluster. Ray places and replaces them; ZeroMQ carries the data."""
