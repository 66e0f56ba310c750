"""Frozen settings from plain tables, with errors that name the key.

A settings class is a dataclass that checks its own values in `__post_init__`. Fields typed
`Seconds`, `Samples` or `Bytes` also take text with a unit, such as "2s" or "10GB".
"""

import dataclasses
import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

from stream.errors import InputError, suggest

Seconds: TypeAlias = Annotated[float, "seconds"]
Samples: TypeAlias = Annotated[int, "samples"]  # a duration counts at the `rate` of the same table
Bytes: TypeAlias = Annotated[int, "bytes"]

SECONDS_IN = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
BYTES_IN = {
    "b": 1,
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
    "tb": 10**12,
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
}

T = TypeVar("T")


def parse_seconds(text: str) -> float:
    return _quantity(text, SECONDS_IN, 'a duration such as "2s", "500ms" or "7d"')


def parse_settings(kind: type[T], table: object, where: str = "") -> T:
    """Build the dataclass `kind` from `table`. `where` is the table's dotted name, for messages."""
    if not isinstance(table, Mapping):
        raise InputError(f"{where} must be a table, not {table!r}.")
    prefix = f"{where}." if where else ""
    fields = {field.name: field for field in dataclasses.fields(kind) if field.init}  # type: ignore[arg-type]
    for key in table:
        if key not in fields:
            raise InputError(f"Unknown key {prefix + str(key)!r}. {suggest(str(key), fields)}")
    hints = get_type_hints(kind, include_extras=True)
    values: dict[str, Any] = {}
    for name, field in fields.items():
        if name in table:
            values[name] = _parse_value(hints[name], table[name], prefix + name, values.get("rate"))
        elif field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
            raise InputError(f"{prefix + name!r} is missing. Add it.")
    return kind(**values)


def _parse_value(hint: Any, value: object, key: str, rate: float | None) -> Any:
    import msgspec

    options = [hint] if get_origin(hint) in (Annotated, None) else get_args(hint)
    if tables := [option for option in options if dataclasses.is_dataclass(option)]:
        if get_origin(hint) is not tuple:
            return parse_settings(tables[0], value, key)  # type: ignore[arg-type]
        if not isinstance(value, list | tuple):
            raise InputError(f"{key} must be a list of tables. Write [[{key}]] above each one.")
        return tuple(_parse_value(tables[0], item, key, rate) for item in value)
    try:
        if isinstance(value, str):
            value = _without_unit(value, options, rate)
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"{value} is not a finite number")
        if isinstance(value, float) and value.is_integer() and (int in options or Samples in options):
            value = int(value)
        return msgspec.convert(value, hint)
    except (InputError, msgspec.ValidationError) as error:
        quoted = isinstance(value, str) and re.fullmatch(r"[-+]?[\d.]+|true|false", value.strip())
        raise InputError(f"{key}: {error}.{' Remove the quotes.' if quoted else ''}") from None


def _without_unit(text: str, options: Any, rate: float | None) -> object:
    if Seconds in options:
        return parse_seconds(text)
    if Bytes in options:
        return round(_quantity(text, BYTES_IN, 'a size such as "500MB" or "10GB"'))
    if Samples in options and rate is not None:
        return round(parse_seconds(text) * rate, 0)
    return text


def _quantity(text: str, units: Mapping[str, float], expected: str) -> float:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d*)?|\.\d+) ?([a-z]+)", text.strip().lower())
    if not match or match[2] not in units:
        raise InputError(f"{text!r} is not {expected}")
    return float(match[1]) * units[match[2]]
