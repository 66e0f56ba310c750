"""From labels to lessons, and what is learnt beside the weights."""
