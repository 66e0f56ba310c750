"""Alert rules: the weighted fuzzy rule neuron, over class probabilities and channel levels."""
