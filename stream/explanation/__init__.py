"""Puts a model, or one of its predictions, into words."""
