"""A model and keywords, as calls that set up a handle."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ._errors import UsageError
from ._library import FilePath, Handle, Progress, c_tensor, c_text
from ._native import ValueKind
from ._options import choices, has_kind


class Message(Protocol):
    """An onnx.ModelProto."""

    def SerializeToString(self) -> bytes: ...


Source = FilePath | bytes | bytearray | memoryview | Message
Data = ArrayLike | tuple[ArrayLike, ...] | Mapping[str, ArrayLike]
"""One array, or a tuple in the order of the model's inputs, or a mapping by their names."""
Watcher = Callable[[Progress], object]


def named_data(data: Data) -> list[tuple[str | None, Any]]:
    if isinstance(data, Mapping):
        return list(data.items())
    return [(None, array) for array in (data if isinstance(data, tuple) else (data,))]


def _is_sizes(option: str, value: Any) -> bool:
    """Whether this sequence is one value, as (1, 3, 8, 8) is, rather than several."""
    return has_kind(option, ValueKind.SIZES) and not any(isinstance(item, str) for item in value)


def _size_text(size: Any) -> str:
    """A pair has both of its ends, and a range stops short of its own, as ever."""
    if isinstance(size, range):
        if size.step != 1 or not size:
            raise UsageError(
                f"error: {size} gives no bounds\n  help: write range(1, 513), or (1, 512)"
            )
        size = (size[0], size[-1])
    return "..".join(map(str, size)) if isinstance(size, tuple | list) else str(size)


def option_values(option: str, value: Any) -> list[tuple[str | None, Any]]:
    """Each use of the option that one keyword stands for, with the name before its `=`."""
    if isinstance(value, Mapping):
        return [(name, each) for name, item in value.items() for each in _rounds(option, item)]
    repeats = isinstance(value, tuple | list) and not _is_sizes(option, value)
    return [(None, item) for item in (value if repeats else (value,))]


def _rounds(option: str, value: Any) -> list[Any]:
    """Samples of differing shapes cannot be one array."""
    is_listed = option in ("quantize", "calibrate") and isinstance(value, tuple | list)
    return list(value) if is_listed and len(set(map(np.shape, value))) > 1 else [value]


def option_text(option: str, name: str | None, value: Any) -> str:
    if option == "dim":
        value = _size_text(value)
    elif isinstance(value, tuple | list) and has_kind(option, ValueKind.SIZES):
        value = "x".join(map(_size_text, value))
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    return text if name is None else f"{name}={text}"


def _set_value(handle: Handle, option: str, name: str | None, value: Any) -> None:
    is_text = isinstance(value, str | os.PathLike)
    if has_kind(option, ValueKind.DATA) and not is_text:
        array = np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value
        handle.call("set_option_data", c_text(option), c_text(name), c_tensor(array))
        return
    if has_kind(option, ValueKind.LIBRARY) and is_text and value and value not in choices(option):
        value = os.path.join(os.getcwd(), value)  # it is loaded again for each run
    handle.call("set_option", c_text(option), c_text(option_text(option, name, value)))


def set_options(handle: Handle, options: Mapping[str, Any]) -> None:
    for keyword, value in options.items():
        option = keyword.replace("_", "-")
        if value is None or value is False:
            continue
        if option == "progress":
            handle.watch(value)
        elif value is True:
            handle.set_switch(option)
        else:
            for name, item in option_values(option, value):
                _set_value(handle, option, name, item)


def settled(source: Source) -> str | bytes:
    """An absolute path or the model's bytes, so that later calls mean the same model."""
    if isinstance(source, str | os.PathLike):
        return os.path.join(os.getcwd(), source)
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if hasattr(source, "SerializeToString"):
        return source.SerializeToString()
    raise TypeError(
        f"a model is a path, bytes or an onnx.ModelProto, not {type(source).__name__}\n"
        "  help: export it first, as with torch.onnx.export or tf.lite.TFLiteConverter"
    )


@dataclass(frozen=True)
class Request:
    source: str | bytes
    options: Mapping[str, Any]

    def open(self, data: Data = ()) -> Handle:
        handle = Handle()
        if isinstance(self.source, bytes):
            handle.call("set_model_bytes", self.source, len(self.source), b"model")
        else:
            handle.call("set_model_file", c_text(self.source))
        set_options(handle, self.options)
        return with_inputs(handle, data)


def with_inputs(handle: Handle, data: Data) -> Handle:
    for name, array in named_data(data):
        handle.call("add_input", c_text(name), c_tensor(array))
    return handle


@dataclass(frozen=True)
class Origin:
    """A handle that has compiled a model and kept its files, and any weights trained since."""

    handle: Handle
    checkpoint: bytes | None = None

    def open(self, data: Data = (), /, **options: Any) -> Handle:
        """A new handle on the very same model, whatever has become of its files."""
        handle = Handle(self.handle)
        set_options(handle, {"checkpoint": self.checkpoint, **options})
        return with_inputs(handle, data)
