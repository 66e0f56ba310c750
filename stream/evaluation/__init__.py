"""Compares kinds of model on labelled recordings."""
