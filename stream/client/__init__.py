"""The sockets that users hold. Nothing here needs more than numpy, pyzmq and msgpack."""
