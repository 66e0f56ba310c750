"""Worker: turns its share of the journal into clean samples, windows and predictions."""
