"""What an operator may have the learner do, and what that then means for the stored labels."""

from typing import Annotated, TypeAlias

import msgspec

from stream.wire.names import check_name


class Rename(msgspec.Struct, tag_field="do", tag="rename"):
    old: str
    new: str
    merge: bool = False  # with a class that already has the new name

    def __post_init__(self) -> None:
        for name in (self.old, self.new):
            check_name(name, "class")


class Rollback(msgspec.Struct, tag_field="do", tag="rollback"):
    version: Annotated[int, msgspec.Meta(ge=0, le=2**62)] | None = None  # by default, the one before


class Load(msgspec.Struct, tag_field="do", tag="load"):
    digest: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]  # names a file in the models folder
    source: Annotated[str, msgspec.Meta(max_length=255)]


class Freeze(msgspec.Struct, tag_field="do", tag="freeze"):
    frozen: bool


class Dismiss(msgspec.Struct, tag_field="do", tag="dismiss"):
    """Drop a request for a label."""

    sensor: str
    start: float

    def __post_init__(self) -> None:
        check_name(self.sensor, "sensor")


class SetAside(msgspec.Struct, tag_field="do", tag="set aside"):
    """Erase the labels given after this moment, which a rollback has taken out of the model."""

    after: float


Order: TypeAlias = Rename | Rollback | Load | Freeze | Dismiss
Effect: TypeAlias = Rename | Dismiss | SetAside
