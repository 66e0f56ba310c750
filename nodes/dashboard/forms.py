"""What the query strings and bodies of the API have in common."""

from typing import Annotated, TypeAlias

import msgspec

from stream import limits

Name: TypeAlias = Annotated[str, msgspec.Meta(max_length=limits.NAME_LENGTH)]
Time: TypeAlias = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]  # NaN fails any bound
Duration: TypeAlias = Annotated[float, msgspec.Meta(ge=1e-6, le=1e12)]
Limit: TypeAlias = Annotated[int, msgspec.Meta(ge=1, le=1000)]


class Form(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Strict, because a label whose `start` was misspelt would otherwise run from now on."""
