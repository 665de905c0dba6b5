"""A handle of the C library, in Python's terms."""

import json
import math
import os
import threading
from collections.abc import Callable
from ctypes import POINTER, byref, c_char, c_char_p, c_int64, c_size_t, c_void_p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._errors import BY_STATUS, UsageError
from ._native import library
from ._ports import Array, stored_dtype

FilePath = str | os.PathLike[str]


class Progress(NamedTuple):
    """How far a long task has come. It ends with done == total."""

    task: str
    done: int
    total: int
    detail: str


def c_text(text: FilePath | None) -> bytes | None:
    encoded = None if text is None else os.fsencode(text)
    if encoded and b"\0" in encoded:
        raise UsageError(f"error: {text!r} holds a null character")
    return encoded


def c_tensor(values: ArrayLike) -> _native.Tensor:
    array = np.asarray(values)
    array = np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
    shape = (c_int64 * array.ndim)(*array.shape)
    tensor = _native.Tensor(array.dtype.name.encode(), array.ndim, shape, array.ctypes.data)
    tensor.array = array  # keeps the data alive
    return tensor


def _memory(address: int | None, size: int) -> memoryview:
    return memoryview((c_char * size).from_address(address) if address else b"")


class Handle:
    """Threads take turns on it. Whatever points into its results must keep it alive."""

    def __init__(self, original: "Handle | None" = None) -> None:
        """With an `original`, it starts with that one's model and options."""
        self._free = library.ingot_free  # modules may be gone when the interpreter exits
        self._original = original  # which must outlive this one
        self._pointer = original._branch() if original else library.ingot_new()
        if not self._pointer:
            raise MemoryError
        self._lock = threading.RLock()
        self._is_forced: bool = bool(original and original._is_forced)
        self._raised: list[BaseException] = []

    def _branch(self) -> Any:
        with self._lock:
            return library.ingot_branch(self._pointer)

    def __del__(self) -> None:
        self._free(self._pointer)

    def call(self, function: str, *arguments: object) -> None:
        """Calls a function that returns a status, and raises if it fails."""
        with self._lock:
            status = getattr(library, f"ingot_{function}")(self._pointer, *arguments)
            if self._raised:
                raise self._raised.pop()
            if status:
                raise BY_STATUS[status](library.ingot_error(self._pointer).decode(errors="replace"))

    def set_switch(self, option: str) -> None:
        self.call("set_option", c_text(option), None)
        self._is_forced |= option == "force"

    def write(self, function: str, path: FilePath, force: bool) -> None:
        """`force` holds for this call alone."""
        with self._lock:
            try:
                if force:
                    self.call("set_option", b"force", None)
                self.call(function, c_text(path))
            finally:
                if not self._is_forced:
                    self.call("set_option", b"no-force", None)

    def text(self, function: str) -> str:
        text = c_char_p()
        self.call(function, byref(text))
        return (text.value or b"").decode()

    def watch(self, watcher: Callable[[Progress], object]) -> None:
        """An exception in the watcher stops the action, which then raises it."""
        raised = self._raised

        def tell(_: object, told: Any) -> bool:
            try:
                at = told.contents
                watcher(Progress(at.task.decode(), at.done, at.total, at.detail.decode()))
            except BaseException as error:
                raised.append(error)
            return bool(raised)

        self._tell = _native.ProgressFunction(tell)
        library.ingot_set_progress(self._pointer, self._tell, None)

    def report(self) -> "Report":
        return Report(library.ingot_report(self._pointer), self)

    def files(self) -> dict[str, memoryview]:
        """Each call copies them inside the handle, and returns views of those copies."""
        files = {}
        for index in range(library.ingot_file_count(self._pointer)):
            address, size = c_void_p(), c_size_t()
            self.call("file_contents", index, byref(address), byref(size))
            name = library.ingot_file_name(self._pointer, index).decode()
            files[name] = _memory(address.value, size.value)
        return files

    def outputs(self) -> tuple[Array, ...]:
        count = library.ingot_output_count(self._pointer)
        return tuple(self._output(index) for index in range(count))

    def _output(self, index: int) -> Array:
        tensor = library.ingot_output(self._pointer, index).contents
        shape, dtype = tensor.shape[: tensor.rank], stored_dtype(tensor.dtype.decode())
        memory = _memory(tensor.data, math.prod(shape) * dtype.itemsize)
        return np.frombuffer(memory, dtype).reshape(shape).copy()

    def load(self, entry: str | None = None) -> _native.Loaded:
        loaded = POINTER(_native.Loaded)()
        self.call("load_entry", c_text(entry), byref(loaded))
        return loaded.contents


class Report(dict[str, Any]):
    """The fields of the command line's JSON report."""

    def __init__(self, text: bytes, handle: Handle) -> None:
        super().__init__(json.loads(text))
        self._handle = handle

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a plain dict, since the handle cannot be copied."""
        return dict, (list(self.items()),)

    def html(self) -> str:
        """One page for a browser, with the graph and the memory plan."""
        return self._handle.text("report_html")

    def save_html(self, path: FilePath, *, force: bool = False) -> None:
        self._handle.write("write_report_html", path, force)


def version() -> str:
    return str(library.ingot_version().decode())


def targets() -> list[dict[str, Any]]:
    """Each target's `name` and `summary`, whether it `runs` here, and any `obstacle` to that."""
    return list(json.loads(Handle().text("targets"))["targets"])
