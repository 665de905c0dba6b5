"""Ingot's loop script in plain Python: the vocabulary that a script imports.

Numbers are NumPy scalars, so integers wrap and floats round as they do in compiled code. An index
outside its axis, or a read of an element that nothing has written, raises ScriptError.
"""

import argparse
import builtins
import contextlib
import ctypes
import ctypes.util
import functools
import inspect
import math
import operator
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple, NoReturn

import numpy as np

__all__ = [
    *("ScriptError", "Tensor", "abs", "acos", "acosh", "allocate", "asin", "asinh", "atan"),
    *("atan2", "atanh", "bfloat16", "bind", "call_extern", "cast", "ceil", "ceil_div"),
    *("const_range", "constant", "cos", "cosh", "erf", "exp", "expm1", "externals", "float16"),
    *("float32", "float64", "floor", "fmod", "inf", "int8", "int16", "int32", "int64", "layer"),
    *("leading_zeros", "likely", "log", "log1p", "main", "max", "max_num_threads", "min"),
    *("multiply_high", "nan", "nearbyint", "ninf", "output_tensor", "parallel", "popcount"),
    *("power", "repeat", "round", "rsqrt", "script", "script_format", "select", "shift_left"),
    *("shift_right", "shift_round", "sigmoid", "sin", "sinh", "sqrt", "state", "tan", "tanh"),
    *("truncdiv", "truncmod", "uint8", "uint16", "uint32", "uint64", "unroll", "vectorize"),
    *("ShapeError", "Size", "branch", "learn_size", "require", "bit_cast", "float4_e2m1fn"),
    *("float6_e2m3fn", "float6_e3m2fn", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2"),
    *("float8_e5m2fnuz", "float8_e8m0fnu", "int2", "int4", "uint2", "uint4"),
]

NEWEST_FORMAT = 2

Number = Any  # a NumPy scalar, or a Python number that stands for an int32 or a float32
Function = Callable[..., Any]
Shape = Sequence[Any]


class ScriptError(Exception):
    """The script did something that has no meaning once it is compiled."""


class RangeError(ScriptError, IndexError):
    """An index lies outside its axis."""


class ShapeError(ScriptError, ValueError):
    """A size is outside its bounds, or does not agree with another."""


def script_format(version: int) -> None:
    if version > NEWEST_FORMAT:
        raise ScriptError(f"the script has format {version}; this reads up to {NEWEST_FORMAT}")


# Casts


def _integer_cast(kind: Any) -> Function:
    low, high = int(np.iinfo(kind).min), int(np.iinfo(kind).max)

    def convert(x: Number) -> Number:
        if isinstance(x, (float, np.floating)):
            return kind(int(builtins.min(builtins.max(float(x), low), high)) if x == x else 0)
        return kind(((int(x) - low) & (high - low)) + low)

    convert.__name__ = kind.__name__
    return convert


int8, int16, int32, int64 = map(_integer_cast, (np.int8, np.int16, np.int32, np.int64))
uint8, uint16, uint32, uint64 = map(_integer_cast, (np.uint8, np.uint16, np.uint32, np.uint64))
float16, float32, float64 = np.float16, np.float32, np.float64


def bfloat16(x: Number) -> Number:
    """NumPy has no such type, so its values are held as float32, and its arrays as uint16."""
    if not math.isfinite(x):
        return np.float32(x)
    step = 2.0 ** builtins.max(math.frexp(x)[1] - 8, -133)
    return np.float32(np.rint(float(x) / step) * step)


class _Tiny:
    """A type of 8 bits or fewer that NumPy lacks, and its cast. Its values are held as float32,
    int8 or uint8, and its arrays as uint8. `values` has the value of each byte."""

    def __init__(self, name: str, values: Any, cast: Function) -> None:
        self.__name__, self.values, self._cast = name, values, cast
        self.codes = {values[code].tobytes(): code for code in reversed(range(256))}

    def __call__(self, x: Number) -> Number:
        is_own = type(x) is type(self.values[0]) and x.tobytes() in self.codes
        return x if is_own else self._cast(x)


def _tiny_integer(name: str, low: int, count: int) -> _Tiny:
    values = ((np.arange(256) - low) % count + low).astype(np.int8 if low else np.uint8)

    def convert(x: Number) -> Number:
        fits = not isinstance(x, (float, np.floating)) or low - 1 < x < low + count
        return values[int(x) % count if fits else 0]

    return _Tiny(name, values, convert)


def _tiny_float(name: str, width: int, bias: int, largest: int) -> _Tiny:
    """It has `width` bits of fraction, and `largest` is the code of its largest finite number."""
    codes, sign = np.arange(256), 1 << (int(name[5]) - 1)
    power, fraction = np.divmod(codes % sign, 1 << width)
    sizes = np.ldexp(fraction + (power > 0) * 2.0**width, np.maximum(power, 1) - bias - width)
    bits = sizes.astype(np.float32).view(np.uint32)
    bits = np.where(codes % sign > largest, 0x7F800000 | fraction << (23 - width), bits)
    values = (bits | (codes >= sign) << 31).astype(np.uint32).view(np.float32)
    one_zero = name.endswith("uz")
    values[sign] = -math.nan if one_zero else -0.0

    def convert(x: Number) -> Number:
        negative = sign * (math.copysign(1, x) < 0)
        if x != x:
            return values[sign if one_zero else negative ^ sign if sign < 128 else negative | last]
        size = builtins.min(builtins.abs(float(x)), 2.0**20)
        power = builtins.max(math.frexp(size)[1] - 1 if size else -bias, 1 - bias)
        code = ((power + bias - 1) << width) + int(np.rint(math.ldexp(size, width - power)))
        code = builtins.min(code, largest + (sign == 128))
        return values[code if one_zero and code in (0, sign) else negative | code]

    last = 0x7E if name == "float8_e5m2" else 0x7F
    return _Tiny(name, values, convert)


def _nearest_power(x: Number) -> Number:
    fraction, power = math.frexp(x)
    fits = 0 < x < 1.5 * 2.0**127
    return _POWERS[builtins.max(power + 126 + (fraction >= 0.75), 0) if fits else 255]


_POWERS = np.append(2.0 ** np.arange(-127, 128), math.nan).astype(np.float32)
float8_e4m3fn = _tiny_float("float8_e4m3fn", 3, 7, 0x7E)
float8_e4m3fnuz = _tiny_float("float8_e4m3fnuz", 3, 8, 0x7F)
float8_e5m2 = _tiny_float("float8_e5m2", 2, 15, 0x7B)
float8_e5m2fnuz = _tiny_float("float8_e5m2fnuz", 2, 16, 0x7F)
float6_e2m3fn = _tiny_float("float6_e2m3fn", 3, 1, 0x1F)
float6_e3m2fn = _tiny_float("float6_e3m2fn", 2, 3, 0x1F)
float4_e2m1fn = _tiny_float("float4_e2m1fn", 1, 1, 0x7)
float8_e8m0fnu = _Tiny("float8_e8m0fnu", _POWERS, _nearest_power)
int4, uint4 = _tiny_integer("int4", -8, 16), _tiny_integer("uint4", 0, 16)
int2, uint2 = _tiny_integer("int2", -2, 4), _tiny_integer("uint2", 0, 4)

_TINY = {name: kind for name, kind in globals().items() if isinstance(kind, _Tiny)}
_CASTS: dict[str, Function] = {
    **_TINY,
    **{kind.__name__: kind for kind in (int8, int16, int32, int64, uint8, uint16, uint32, uint64)},
    **{"float16": float16, "float32": float32, "float64": float64},
    **{"bfloat16": bfloat16, "bool": np.bool_},
}


def _dtype_name(dtype: Any) -> str:
    return str(getattr(dtype, "__name__", dtype))


def cast(x: Number, dtype: Any) -> Number:
    return _CASTS[_dtype_name(dtype)](x)


def _stored(dtype: str) -> "np.dtype[Any]":
    return np.dtype("uint16" if dtype == "bfloat16" else "uint8" if dtype in _TINY else dtype)


def _unpacked(array: Any, dtype: str) -> Any:
    if dtype == "bfloat16":
        return (array.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(np.float32)
    return _TINY[dtype].values[array.view(np.uint8)] if dtype in _TINY else array


def _packed(values: list[Number], dtype: str) -> Any:
    if dtype == "bfloat16":
        return (np.array(values, np.float32).view(np.uint32) >> 16).astype(np.uint16)
    codes = [_TINY[dtype].codes[x.tobytes()] for x in values] if dtype in _TINY else values
    return np.array(codes, _stored(dtype))


def bit_cast(x: Number, source: Any, dtype: Any) -> Number:
    bits = _packed([cast(x, source)], _dtype_name(source))
    return _unpacked(bits.view(_stored(_dtype_name(dtype))), _dtype_name(dtype))[0]


# Tensors


def _caller() -> FrameType:
    """The innermost frame that belongs to the script."""
    frame = sys._getframe()
    while frame.f_globals is globals() and frame.f_back:
        frame = frame.f_back
    return frame


class Tensor(dict[Any, Number]):
    """Elements by index. Python looks up those that are there, and any other is a fault.

    As the annotation of a parameter it holds none, and only states the type.
    """

    def __init__(self, shape: Shape, dtype: Any = "float32", **description: Any) -> None:
        self.shape: Shape = tuple(int(n) if isinstance(n, np.integer) else n for n in shape)
        self.dtype = _dtype_name(dtype)
        self.ndim = len(self.shape)
        self.description = description
        self._cast = _CASTS[self.dtype]
        self._initial: Any = None

    @property
    def size(self) -> int:
        return int(math.prod(self.shape))

    @property
    def flat(self) -> "_Flat":
        return _Flat(self)

    def __len__(self) -> int:
        return int(self.shape[0])

    def fill(self, array: Any) -> "Tensor":
        """Start again from these elements."""
        self.clear()
        self._initial = _unpacked(array, self.dtype)
        return self

    def numpy(self) -> Any:
        keys = (index[0] if self.ndim == 1 else index for index in np.ndindex(*self.shape))
        return _packed([self[key] for key in keys], self.dtype).reshape(self.shape)

    def _fault(self, index: Shape, cause: str, kind: type[Exception] = ScriptError) -> NoReturn:
        frame = _caller()
        names = (name for name, x in {**frame.f_globals, **frame.f_locals}.items() if x is self)
        name = self.description.get("name") or next(names, "the tensor")
        raise kind(f"{name}[{', '.join(map(str, index)) or '()'}] {cause}")

    def _check(self, key: Any) -> Any:
        index = key if isinstance(key, tuple) else (key,)
        sizes = zip(index, self.shape, strict=False)
        if len(index) != self.ndim or not all(0 <= i < n for i, n in sizes):
            self._fault(index, f"is out of range for the shape {self.shape}", RangeError)
        return index

    def __missing__(self, key: Any) -> Number:
        if isinstance(key, tuple) and len(key) == 1:
            return self[key[0]]
        index = self._check(key)
        if self._initial is None:
            self._fault(index, "is read, but was never written")
        return self.setdefault(key, self._initial[index])

    def __setitem__(self, key: Any, value: Number) -> None:
        index = self._check(key)
        super().__setitem__(index[0] if self.ndim == 1 else index, self._cast(value))


class _Flat:
    """A tensor's elements in row-major order."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    def _index(self, position: int) -> tuple[int, ...]:
        if not 0 <= position < self._tensor.size:
            raise RangeError(f"position {position} is outside {self._tensor.size} elements")
        return tuple(map(int, np.unravel_index(position, self._tensor.shape)))

    def __getitem__(self, position: int) -> Number:
        return self._tensor[self._index(position)]

    def __setitem__(self, position: int, value: Number) -> None:
        self._tensor[self._index(position)] = value


def output_tensor(shape: Shape, dtype: Any = "float32", **description: Any) -> Tensor:
    return Tensor(shape, dtype, **description)


def allocate(shape: Shape, dtype: Any = "float32", scope: str = "global") -> Tensor:
    return Tensor(shape, dtype, scope=scope)


def constant(shape: Shape, dtype: Any, file: str, offset: int = 0) -> Tensor:
    """Row-major, little-endian elements from a file beside the script."""
    tensor = Tensor(shape, dtype)
    path = Path(_caller().f_code.co_filename).parent / file
    array = np.fromfile(path, _stored(tensor.dtype), tensor.size, offset=offset)
    if array.size < tensor.size:
        raise ScriptError(f"{path} is too short for this script")
    return tensor.fill(array.reshape(shape))


def state(shape: Shape, dtype: Any = "float32", file: str = "", offset: int = 0) -> Tensor:
    """A tensor that lasts from one call to the next. Its clear() starts it again."""
    if file:
        return constant(shape, dtype, file, offset)
    return Tensor(shape, dtype).fill(np.zeros(shape, _stored(_dtype_name(dtype))))


# Sizes that vary

learned_sizes: dict[int, int] = {}  # by the line that learns each


class Size(NamedTuple):
    """An axis of a parameter that may have any size from `low` to `high`."""

    name: str
    low: int
    high: int


def learn_size(value: Number, low: int, high: int, message: str = "") -> int:
    if not low <= value <= high:
        raise ShapeError(f"{message or f'a size is outside {low}..{high}'}; it is {value}")
    learned_sizes[_caller().f_lineno] = int(value)
    return int(value)


def require(condition: Number, message: str = "", full: bool = False) -> None:
    if not condition:
        raise ShapeError(message or "the sizes are not as the script requires")


def _check_sizes(name: str, declared: Shape, shape: Shape, named: dict[str, int]) -> None:
    """`named` holds the sizes of earlier axes, by their names."""
    for axis, (stated, size) in enumerate(zip(declared, shape, strict=True)):
        cause = f"input '{name}': its size along axis {axis} is {size}"
        if isinstance(stated, Size) and not stated.low <= size <= stated.high:
            raise ShapeError(f"{cause}, which is outside {stated.low}..{stated.high}")
        key = stated.name if isinstance(stated, Size) else stated
        if isinstance(key, str) and named.setdefault(key, size) != size:
            raise ShapeError(f"{cause}, but {key} is {named[key]}, as the other inputs have it")


# Loops and layers

unroll = vectorize = parallel = const_range = range

layer_seconds: dict[int, float] = {}  # by the line that opens the layer


def bind(axis: str, extent: int) -> range:
    return range(extent)


def repeat(trips: int, condition: Tensor | None = None) -> Iterator[Number]:
    for trip in range(trips):
        if condition is not None and not condition.flat[0]:
            return
        yield np.int32(trip)


def branch(condition: Number) -> bool:
    return bool(condition)


class layer:
    def __init__(self, name: str, *operators: str) -> None:
        self._line = _caller().f_lineno

    def __enter__(self) -> None:
        self._start = time.perf_counter()

    def __exit__(self, *failure: object) -> None:
        spent = time.perf_counter() - self._start
        layer_seconds[self._line] = layer_seconds.get(self._line, 0) + spent


# Intrinsics


def _type_of(*operands: Number) -> str:
    typed = [x for x in operands if isinstance(x, np.generic)]
    floats = [x for x in operands if isinstance(x, (float, np.floating))]
    if floats and not any(isinstance(x, np.floating) for x in floats):
        return "float32"
    return np.result_type(*typed).name if typed else "int32"


def _on_reals(function: Function) -> Function:
    """Computed in double precision, and rounded once."""

    def apply(*operands: Number) -> Number:
        dtype = _type_of(*operands)
        return cast(function(*map(np.float64, operands)), dtype if "float" in dtype else "float32")

    return apply


def _on_integers(function: Function) -> Function:
    """Computed without bounds, and wrapped."""
    return lambda *operands: cast(function(*map(int, operands)), _type_of(*operands))


floor, ceil, nearbyint, sqrt = map(_on_reals, (np.floor, np.ceil, np.rint, np.sqrt))
exp, expm1, log, log1p = map(_on_reals, (np.exp, np.expm1, np.log, np.log1p))
sin, cos, tan, sinh, cosh, tanh = map(
    _on_reals, (np.sin, np.cos, np.tan, np.sinh, np.cosh, np.tanh)
)
asin, acos, atan, atan2 = map(_on_reals, (np.arcsin, np.arccos, np.arctan, np.arctan2))
asinh, acosh, atanh, fmod = map(_on_reals, (np.arcsinh, np.arccosh, np.arctanh, np.fmod))
erf = _on_reals(math.erf)
rsqrt = _on_reals(lambda x: 1 / np.sqrt(x))
sigmoid = _on_reals(lambda x: 1 / (1 + np.exp(-x)))
round = _on_reals(lambda x: np.trunc(x) + np.sign(x) if builtins.abs(x) % 1 >= 0.5 else np.trunc(x))


def _truncated(a: int, b: int) -> int:
    return 0 if b == 0 else a // b if (a < 0) == (b < 0) else -(-a // b)


def _rounded_shift(a: int, bits: int) -> int:
    bits = builtins.min(bits, 62)
    return a if bits <= 0 else (a + (1 << (bits - 1)) - (a < 0)) >> bits


def _integer_power(base: int, exponent: int) -> int:
    if exponent < 0 and base not in (1, -1):
        return 0
    return pow(base, builtins.abs(exponent), 1 << 64)


truncdiv = _on_integers(_truncated)
truncmod = _on_integers(lambda a, b: a - b * _truncated(a, b) if b else 0)
ceil_div = _on_integers(lambda a, b: (a + b - 1) // b)
shift_left = _on_integers(lambda a, bits: a << bits if 0 <= bits < 64 else 0)
shift_right = _on_integers(lambda a, bits: a >> (bits if 0 <= bits < 64 else 64))
shift_round = _on_integers(_rounded_shift)
multiply_high = _on_integers(lambda a, b: builtins.min((a * b + (1 << 30)) >> 31, 2**31 - 1))
leading_zeros = _on_integers(lambda a: 32 - (a & 0xFFFFFFFF).bit_length())


def power(base: Number, exponent: Number) -> Number:
    is_real = "float" in _type_of(base, exponent)
    return (_on_reals(np.power) if is_real else _on_integers(_integer_power))(base, exponent)


def popcount(x: Number) -> Number:
    dtype = _type_of(x)
    return cast((int(x) % 256 ** np.dtype(dtype).itemsize).bit_count(), dtype)


def abs(x: Number) -> Number:
    return operator.abs(cast(x, _type_of(x)))


def min(a: Number, b: Number) -> Number:
    return b if b < a or b != b else a


def max(a: Number, b: Number) -> Number:
    return b if b > a or b != b else a


def select(condition: Number, if_true: Number, if_false: Number) -> Number:
    return if_true if condition else if_false


def likely(condition: Number) -> Number:
    return condition


def inf(dtype: Any) -> Number:
    return cast(math.inf, dtype)


def ninf(dtype: Any) -> Number:
    return cast(-math.inf, dtype)


def nan(dtype: Any) -> Number:
    return cast(math.nan, dtype)


def max_num_threads(allow_none: bool = True) -> int:
    return 1024


# Calls

externals: dict[str, Function] = {}  # stand-ins for C functions, by name


@functools.cache
def _math_library() -> ctypes.CDLL:
    return ctypes.CDLL(ctypes.util.find_library("m"))


def call_extern(dtype: Any, name: str, *arguments: Number) -> Number:
    """Call externals[name], or else the C library's function of that name."""
    if name in externals:
        return cast(externals[name](*arguments), dtype)
    function = getattr(_math_library(), name, None)
    if function is None:
        raise ScriptError(f"the C library has no function {name}; put one in `externals`")
    c_type: Function = np.ctypeslib.as_ctypes_type
    function.restype = c_type(_dtype_name(dtype))
    return cast(function(*(c_type(_type_of(x))(np.asarray(x).item()) for x in arguments)), dtype)


def _argument(name: str, declared: Any, value: Any, named: dict[str, int]) -> Any:
    """What a script sees of a value that Python passes to it."""
    if isinstance(declared, Tensor):
        if declared.dtype in _TINY and np.asarray(value).dtype.itemsize == 1:
            value = np.asarray(value).view(np.uint8)
        array = np.asarray(value).astype(_stored(declared.dtype), casting="same_kind")
        sizes = zip(declared.shape, array.shape, strict=False)
        if declared.ndim != array.ndim or any(a != b and isinstance(a, int) for a, b in sizes):
            raise ShapeError(f"{name} has the shape {array.shape}, but should be {declared.shape}")
        _check_sizes(name, declared.shape, array.shape, named)
        return Tensor(array.shape, declared.dtype).fill(array)
    if _dtype_name(declared) in _CASTS:
        return _argument(name, Tensor((), declared), value, named)[()]
    if isinstance(value, np.ndarray):
        return Tensor(value.shape, value.dtype).fill(value) if value.ndim else value[()]
    return value


@contextlib.contextmanager
def _compiled_arithmetic() -> Iterator[None]:
    """Overflow is silent, and a Python number takes the type of the scalar that it meets."""
    numpy: Any = np
    with contextlib.ExitStack() as stack:
        if numpy.__version__.startswith("1."):
            stack.callback(numpy._set_promotion_state, numpy._get_promotion_state())
            numpy._set_promotion_state("weak")
        stack.enter_context(np.errstate(all="ignore"))
        yield


def _result(position: int, tensor: Tensor | Number) -> Any:
    if not isinstance(tensor, Tensor):
        return np.asarray(tensor)
    tensor.description.setdefault("name", f"output {position}")
    return tensor.numpy()


_running: list[Function] = []


def script(function: Function) -> Function:
    """Make a script's function callable with NumPy arrays."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if _running:
            return function(*arguments, **keywords)
        bound = signature.bind(*arguments, **keywords)
        named: dict[str, int] = {}
        for name, value in bound.arguments.items():
            declared = signature.parameters[name].annotation
            bound.arguments[name] = _argument(name, declared, value, named)
        _running.append(function)
        try:
            with _compiled_arithmetic():
                results = function(*bound.args, **bound.kwargs)
        finally:
            _running.pop()
        if isinstance(results, tuple):
            return tuple(_result(position, tensor) for position, tensor in enumerate(results))
        return _result(0, results)

    return call


def main(function: Function) -> None:
    """The command line of a script."""
    parser = argparse.ArgumentParser(description="Run once, and write output_0.npy, ...")
    for name in inspect.signature(function).parameters:
        parser.add_argument("inputs", metavar=f"{name}.npy", action="append", type=np.load)
    parser.add_argument("-o", dest="folder", type=Path, default=Path(), help="where to write")
    given = parser.parse_args()
    results = function(*getattr(given, "inputs", ()))
    given.folder.mkdir(parents=True, exist_ok=True)
    for position, result in enumerate(results if isinstance(results, tuple) else (results,)):
        np.save(given.folder / f"output_{position}.npy", result)
