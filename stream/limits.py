"""The stated limits. Input past one is refused at once."""

MESSAGE_BYTES = 16 * 2**20
LIST_BYTES = 4 * 2**20  # samples sent as lists take some 40 times their size to decode
CHANNELS = 1024
SENSORS = 100_000  # heard within ten minutes
CLASSES = 1000
NAME_LENGTH = 200  # characters in the name of a sensor, channel or class
WINDOW_VALUES = 2**22  # samples x channels
RAW_VALUES = 2**16  # the same, for the input "raw", where each is a feature
MODEL_BYTES = 2**30
WORKERS = 64  # in each shard
SHARDS = 256
