"""Sixteen float32 values as one numba value, so that sixteen neurons advance in one instruction.

numba's loop vectoriser will not keep sums in registers across a short loop. LLVM's vector type
does, and LLVM lowers it to whatever the processor has: AVX-512, AVX2 or NEON.

numba's cache does not notice edits to this file. After one, touch bank_panes.py.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

LANES = 16
# numba's own hint counts the typing context, which callers do not pass.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)  # type: ignore[no-untyped-call]


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Of element values[1] of the C-ordered float32 array values[0], counted as if it were flat."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(array.data, [values[1]])


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(values))
    declare: Any = cgutils.get_or_insert_function
    return builder.call(declare(builder.module, kind, f"llvm.{name}.v{LANES}f32"), values)


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))


@intrinsic
def fill(_: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _lanes(types.float32), lambda context, builder, signature, values: _spread(builder, values[0])


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """array.flat[at : at + LANES], unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return _lanes(array, types.intp), emit


@intrinsic
def repeat(_: Any, array: Any, at: Any) -> Any:
    """array.flat[at] in every lane, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(builder, builder.load(_address(context, builder, signature, values)))

    return _lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    """array.flat[at : at + LANES] = value, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return types.void(array, types.intp, _lanes), emit


def _binary(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return _lanes(a, b), lambda context, builder, signature, values: operation(builder, *values)

    typed.__name__ = operation.__name__
    return intrinsic(typed)


@_binary
def add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b)


@_binary
def add_magnitude(builder: Any, a: Any, b: Any) -> Any:
    """a + |b|"""
    return builder.fadd(a, _call(builder, "fabs", b))


@_binary
def larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_binary
def exceeds(builder: Any, a: Any, b: Any) -> Any:
    """1 where a > b, and 0 elsewhere."""
    return builder.uitofp(builder.fcmp_ordered(">", a, b), _VECTOR)


@intrinsic
def signed_root(_: Any, a: Any) -> Any:
    """√|a|, with the sign of a."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        root = _call(builder, "sqrt", _call(builder, "fabs", *values))
        return _call(builder, "copysign", root, *values)

    return _lanes(a), emit


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c"""
    return _lanes(a, b, c), lambda context, builder, signature, values: _call(builder, "fmuladd", *values)
