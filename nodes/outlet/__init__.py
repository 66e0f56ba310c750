"""Outlet: stores each prediction once, then publishes it. No reader can slow it."""
