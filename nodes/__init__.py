"""The daemons and the command line. Private: programs import `stream`."""
