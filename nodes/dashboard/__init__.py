"""The page, the JSON API behind it, `/metrics` and `/healthz`."""
