"""Learner: joins labels with the windows that they cover, and makes model versions of the result."""
