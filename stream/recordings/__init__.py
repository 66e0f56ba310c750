"""Recordings as people save them, read in bounded memory. Start at `formats.open_recording`."""
