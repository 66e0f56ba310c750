"""Front: the one address of a sharded pipeline. It directs clients, and serves the shards their model."""
