"""WAV and FLAC files. Whole-number samples are scaled to the range -1 to 1, whatever their bit depth."""

from collections.abc import Iterator
from contextlib import contextmanager

import soundfile

from stream.errors import InputError
from stream.recordings import headers
from stream.recordings.recording import BLOCK_VALUES, Block, Recording, Request


def read_audio(request: Request) -> Recording:
    with _open(request) as file:
        rate, names, details = (
            float(file.samplerate),
            headers.unnamed(file.channels),
            {"coding": file.subtype},
        )
    chosen = headers.choose_channels(request, names, range(len(names)), named=False)
    everything = chosen == list(range(len(names)))

    def blocks() -> Iterator[Block]:
        position = 0
        with _open(request) as file:
            while len(samples := file.read(BLOCK_VALUES // len(names), "float32", always_2d=True)):
                stamps = request.stamps(position, len(samples), rate)
                yield Block(samples if everything else samples[:, chosen], stamps)
                position += len(samples)

    channels = tuple(names[place] for place in chosen)
    return Recording(request.path, channels, blocks, request.remarks, rate, declared=True, details=details)


@contextmanager
def _open(request: Request) -> Iterator[soundfile.SoundFile]:
    try:
        with soundfile.SoundFile(request.path) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise InputError(f"It cannot be read as sound: {error.error_string} Save it as WAV.") from None
