"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from stream.errors import InputError
from stream.recordings import headers
from stream.recordings.arrow import Array
from stream.recordings.recording import BLOCK_VALUES, HEAD_ROWS, Recording, Request
from stream.recordings.table import Table, read_table


def read_parquet(request: Request) -> Recording:
    return read_table(_ParquetTable(request), request)


class _ParquetTable(Table):
    def __init__(self, request: Request) -> None:
        self._path, self.details = request.path, {}
        with self._open() as file:
            first = next(file.iter_batches(HEAD_ROWS), None)
        if first is None:
            raise InputError("It holds no samples.")
        self._fields = first.schema.names
        # pandas stores an index that has no name under a name of its own.
        self.written = ["index" if name.startswith("__index_level_") else name for name in self._fields]
        self.names, self.head = headers.distinct(self.written), first.columns
        if len(set(self._fields)) < len(self._fields):
            raise InputError("Two of its columns share a name. Rename one.")

    def batches(self, numbers: Sequence[int], texts: Sequence[int]) -> Iterator[dict[int, Array]]:
        fields = {place: self._fields[place] for place in (*numbers, *texts)}
        with self._open() as file:
            # One row group at a time, because Arrow otherwise keeps what it has read until the file ends.
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(BLOCK_VALUES // len(fields), [group], list(fields.values())):
                    yield {place: batch[name] for place, name in fields.items()}

    @contextmanager
    def _open(self) -> Iterator[ParquetFile]:
        try:
            with ParquetFile(self._path, buffer_size=2**18, pre_buffer=False) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"It is not a whole Parquet file. Save it again. ({error})") from None
