"""A model's inputs and outputs, and what may be given for them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import UsageError

Array = NDArray[Any]


def foreign_name(name: str) -> str | None:
    """The name, if it is of a type that only ml_dtypes has, such as float8_e5m2."""
    return name if name in ("bfloat16", "int4", "uint4", "int2", "uint2") or "_e" in name else None


def stored_dtype(name: str) -> np.dtype[Any]:
    """Types that NumPy lacks are their bits."""
    return np.dtype("uint16" if name == "bfloat16" else "uint8" if foreign_name(name) else name)


@dataclass(frozen=True)
class Port:
    """An input or an output. If it has a scale, real = scale * (stored - zero_point)."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    scale: float | None = None
    zero_point: int = 0
    alias: str | None = None
    """Its name in a TFLite signature."""
    min_shape: tuple[int, ...] | None = None
    """Only if its shape varies; `shape` is then the largest."""
    axes: tuple[str | None, ...] | None = None
    """Only if its shape varies: the name or formula of each size that does."""
    bits_of: str | None = None
    """Only if NumPy lacks its type, so that `dtype` holds bits: that type's name in ml_dtypes."""
    classes: tuple[str | int, ...] | None = None
    """Only for a classifier: what its columns of scores are for, or its labels stand for."""

    def quantize(self, real: ArrayLike) -> Array:
        """Rounds as TensorFlow Lite does: in float32, with ties away from zero."""
        if self.scale is None:
            return np.asarray(real, self.dtype)
        steps = (np.asarray(real, np.float32) / np.float32(self.scale)).astype(np.float64)
        if np.isnan(steps).any():
            raise UsageError(f"'{self.name}': error: NaN has no quantised value")
        steps = np.trunc(steps + np.copysign(0.5, steps)) + self.zero_point
        limits = np.iinfo(self.dtype)
        return np.asarray(np.clip(steps, limits.min, limits.max), self.dtype)

    def dequantize(self, stored: ArrayLike) -> Array:
        steps = np.asarray(stored, np.float64) - self.zero_point
        return np.asarray(steps * (self.scale or 1), np.float32)


def ports_of(described: Sequence[Mapping[str, Any]]) -> tuple[Port, ...]:
    """From the report's `inputs` or `outputs`."""
    return tuple(
        Port(
            port["name"],
            stored_dtype(port["dtype"]),
            tuple(port["shape"]),
            port.get("scale"),
            port.get("zero_point", 0),
            port.get("alias"),
            tuple(port["min_shape"]) if "axes" in port else None,
            tuple(port["axes"]) if "axes" in port else None,
            foreign_name(port["dtype"]),
            tuple(port["classes"]) if "classes" in port else None,
        )
        for port in described
    )


def _type_text(of: Port | Array) -> str:
    names = getattr(of, "axes", None) or (None,) * len(of.shape)
    sizes = (name or str(size) for name, size in zip(names, of.shape, strict=True))
    return f"{getattr(of, 'bits_of', None) or of.dtype.name}[{','.join(sizes)}]"


def takes_shape(port: Port, shape: tuple[int, ...]) -> bool:
    bounds = zip(port.min_shape or port.shape, shape, port.shape, strict=False)
    return len(shape) == len(port.shape) and all(low <= size <= high for low, size, high in bounds)


def require_shape(port: Port, array: Array) -> None:
    if takes_shape(port, array.shape):
        return
    if port.axes and port.min_shape and array.ndim == len(port.shape):
        rows = zip(port.axes, port.min_shape, array.shape, port.shape, strict=True)
        for axis, (name, low, size, high) in enumerate(rows):
            if name and not low <= size <= high:
                wider = (min(low, size), max(high, size))
                remedy = f"allow it with dim={ {name: wider} }, which is --dim"
                if name == f"{port.alias or port.name}:{axis}":
                    remedy = f"give axis {axis} the range {wider} with shape=, which is --shape"
                raise UsageError(
                    f"input '{port.name}': error: the data is {_type_text(array)}, which makes "
                    f"'{name}' {size}, outside {low}..{high}\n  help: {remedy}"
                )
    raise _misfit(port, array, "give it that shape and type")


def _misfit(port: Port, array: Array, remedy: str) -> UsageError:
    return UsageError(
        f"input '{port.name}': error: the data is {_type_text(array)}, "
        f"but the model takes {_type_text(port)}\n  help: {remedy}"
    )


def _converts(array: Array, dtype: np.dtype[Any]) -> bool:
    """As for files: NumPy's default types, if no more is lost than a float's precision."""
    given = array.dtype.name
    if given == dtype.name or (given == "float64" and dtype.kind == "f"):
        return True
    is_whole = given in ("int32", "int64") and dtype.kind != "b"
    if not is_whole and not (given == "float64" and dtype.name in ("int32", "int64")):
        return False
    with np.errstate(invalid="ignore", over="ignore"):
        return np.array_equal(array.astype(dtype), array)


def conform(port: Port, given: ArrayLike, quantizes: bool) -> Array:
    """Aligned and row-major in the port's type; the same memory if that already is so."""
    array = np.asarray(given)
    if port.bits_of:
        if array.dtype.name not in (port.bits_of, port.dtype.name):
            raise _misfit(port, array, f"give it as ml_dtypes.{port.bits_of}")
        array = array.astype(array.dtype.newbyteorder("="), copy=False).view(port.dtype)
    is_real = port.scale is not None and array.dtype.kind == "f"
    if is_real and quantizes:
        array = port.quantize(array)
    require_shape(port, array)
    if not _converts(array, port.dtype):
        remedy = "give it that shape and type"
        if is_real:
            remedy = "convert real values with the input's quantize(), in model.inputs"
        raise _misfit(port, array, remedy)
    return np.require(array, port.dtype, ["C", "A"])


def arrangement(ports: Sequence[Port], unnamed: int, named: Collection[str]) -> list[int]:
    """For each port, its position among arguments of which the named ones come last. Those without
    a name fill the places that the others leave."""
    places = {port.alias: at for at, port in enumerate(ports)}
    places.update((port.name, at) for at, port in enumerate(ports))
    placed = {places[name]: at for at, name in enumerate(named, unnamed) if name in places}
    if len(placed) == len(named) and len(placed) + unnamed == len(ports):
        rest = iter(range(unnamed))
        return [placed[at] if at in placed else next(rest) for at in range(len(ports))]
    unknown = [name for name in named if name not in places]
    fault = f"the model takes {len(ports)} inputs, each once, but got {unnamed + len(named)}"
    listed = ", ".join(f"'{port.name}' {_type_text(port)}" for port in ports)
    raise UsageError(
        f"error: {f'there is no input {unknown[0]!r}' if unknown else fault}\n"
        f"  help: the model's inputs are {listed or 'none'}"
    )
