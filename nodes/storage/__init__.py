"""The state folder: three SQLite files, each with one writer, and the model files."""
