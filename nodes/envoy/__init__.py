"""Envoy: speaks for a shard, to the front and to those who read its stores."""
