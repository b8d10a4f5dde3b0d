"""Fixed-length SIMD vectors for numba, which LLVM maps onto the CPU's registers.

Operators work lane by lane, and broadcast a scalar on their right. None is fused or reordered, so float64
lanes round as NumPy does. A *wide* vector has a lane for each query of a tile, and a *narrow* one for each
query of a group.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
_AVX512 = "+avx512bw" in _FEATURES
_AVX2 = "+avx2" in _FEATURES

TILE = 64 if _AVX512 else 16
GROUP = 16


class Vector(types.Type):  # type: ignore[misc]
    """numba's type for a vector of `lanes` values of `dtype`."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(f"Vector({dtype}, {lanes})")


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.lanes))


register_model(Vector)(_Model)


def _instruction(result: Callable[..., Any], emit: Callable[..., Any]) -> Any:
    """Define a function for compiled code, from its result type and the LLVM instructions that compute it."""

    def name() -> None: ...

    return _define(name, result, emit, types.VarArg(types.Any))


def _define(name: Any, result: Callable[..., Any], emit: Callable[..., Any], *accepts: Any) -> Any:
    type_callable(name)(lambda context: result)
    lower_builtin(name, *accepts)(lambda context, code, call, values: emit(context, code, call, *values))
    return name


def _pick(code: Any, a: Any, b: Any, lanes: Any) -> Any:
    return code.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes)))


def _as(context: Any, code: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    scalar = context.cast(code, value, kind, vector.dtype)
    one = code.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, ir.IntType(32)(0))
    return _pick(code, one, one, [0] * vector.lanes)


def _call(code: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return code.call(cgutils.get_or_insert_function(code.module, kind, name), values)


def _address(context: Any, code: Any, call: Any, vector: Vector, array: Any, *place: Any) -> Any:
    kind = call.args[0]
    kinds = call.args[1:]
    indices = [context.cast(code, index, of, types.intp) for index, of in zip(place, kinds, strict=False)]
    indices += [context.get_constant(types.intp, 0)] * (2 - len(place))
    first = cgutils.get_item_pointer(
        context, code, kind, context.make_array(kind)(context, code, array), indices
    )
    return code.bitcast(first, context.get_value_type(vector).as_pointer())


def _load(context: Any, code: Any, call: Any, *place: Any) -> Any:
    return code.load(_address(context, code, call, call.return_type, *place), align=4)


def _store(context: Any, code: Any, call: Any, *values: Any) -> Any:
    code.store(values[-1], _address(context, code, call, call.args[-1], *values[:-1]), align=4)
    return context.get_dummy_value()


def _repeat(context: Any, code: Any, call: Any, value: Any) -> Any:
    return _as(context, code, value, call.args[0], call.return_type)


def _where(context: Any, code: Any, call: Any, mask: Any, a: Any, b: Any) -> Any:
    sides = zip((a, b), call.args[1:], strict=True)
    return code.select(mask, *(_as(context, code, side, kind, call.return_type) for side, kind in sides))


def _bits(context: Any, code: Any, call: Any, mask: Any) -> Any:
    return code.zext(code.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


def _convert(how: str) -> Callable[..., Any]:
    return lambda context, code, call, a: getattr(code, how)(a, context.get_value_type(call.return_type))


def _floating(name: str, result: Callable[[Vector], Any]) -> Any:
    def emit(context: Any, code: Any, call: Any, a: Any) -> Any:
        return _call(code, f"llvm.{name}.v{a.type.count}f64", context.get_value_type(call.return_type), a)

    return _instruction(result, emit)


def _products(context: Any, code: Any, call: Any, a: Any, word: Any) -> Any:
    b = _as(context, code, word, call.args[1], call.return_type)
    if not _AVX2:
        shift = a.type([16] * TILE)
        low = code.mul(*(code.ashr(code.shl(side, shift), shift) for side in (a, b)))
        return code.add(low, code.mul(code.ashr(a, shift), code.ashr(b, shift)))
    name, lanes = ("avx512.pmaddw.d.512", 16) if _AVX512 else ("avx2.pmadd.wd", 8)
    halves = ir.VectorType(ir.IntType(16), 2 * lanes)
    words = ir.VectorType(ir.IntType(32), lanes)
    parts = []
    for start in range(0, TILE, lanes):
        sides = (
            code.bitcast(_pick(code, side, side, range(start, start + lanes)), halves) for side in (a, b)
        )
        parts.append(_call(code, f"llvm.x86.{name}", words, *sides))
    while len(parts) > 1:
        joined = range(2 * parts[0].type.count)
        parts = [_pick(code, parts[at], parts[at + 1], joined) for at in range(0, len(parts), 2)]
    return parts[0]


def _operator(name: Any, whole: str, floating: str, compares: bool = False) -> None:
    def result(a: Any, b: Any) -> Any:
        return Vector(types.boolean if compares else a.dtype, a.lanes) if isinstance(a, Vector) else None

    def emit(context: Any, code: Any, call: Any, a: Any, b: Any) -> Any:
        b = _as(context, code, b, call.args[1], call.args[0])
        floats = call.args[0].dtype == types.float64
        if compares:
            return code.fcmp_ordered(floating, a, b) if floats else code.icmp_signed(whole, a, b)
        return getattr(code, floating if floats else whole)(a, b)

    _define(name, result, emit, Vector, types.Any)


_operator(operator.add, "add", "fadd")
_operator(operator.sub, "sub", "fsub")
_operator(operator.mul, "mul", "fmul")
_operator(operator.truediv, "", "fdiv")
_operator(operator.and_, "and_", "")
_operator(operator.or_, "or_", "")
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "eq": "==", "ne": "!="}.items():
    _operator(getattr(operator, _name), _sign, _sign, compares=True)

wide = _instruction(lambda array, row: Vector(array.dtype, TILE), _load)
narrow = _instruction(lambda array, row, lane: Vector(array.dtype, GROUP), _load)
put_wide = _instruction(lambda array, row, vector: types.none, _store)
put_narrow = _instruction(lambda array, row, lane, vector: types.none, _store)
all_wide = _instruction(lambda value: Vector(types.unliteral(value), TILE), _repeat)
all_narrow = _instruction(lambda value: Vector(types.unliteral(value), GROUP), _repeat)
where = _instruction(lambda mask, a, b: a, _where)
bits = _instruction(lambda mask: types.int64, _bits)  # lane i of a mask as bit i
to_floats = _instruction(lambda a: Vector(types.float64, a.lanes), _convert("sitofp"))
to_words = _instruction(lambda a: Vector(types.int32, a.lanes), _convert("fptosi"))  # towards zero
root = _floating("sqrt", lambda a: a)
rounded = _floating("rint", lambda a: a)
lowest = _floating("vector.reduce.fmin", lambda a: a.dtype)
highest = _floating("vector.reduce.fmax", lambda a: a.dtype)
products = _instruction(lambda a, word: a, _products)  # a word is two int16: low * low + high * high


def _extreme(sign: str) -> Any:
    def emit(context: Any, code: Any, call: Any, a: Any, b: Any) -> Any:
        b = _as(context, code, b, call.args[1], call.args[0])
        compare = code.fcmp_ordered if call.args[0].dtype == types.float64 else code.icmp_signed
        return code.select(compare(sign, a, b), a, b)

    return _instruction(lambda a, b: a, emit)


least = _extreme("<")
most = _extreme(">")
