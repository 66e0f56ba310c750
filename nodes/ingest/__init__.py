"""Ingest: checks each message, stores it in the journal, and only then acknowledges it."""
