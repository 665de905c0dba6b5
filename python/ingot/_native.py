"""The declarations of ingot.h, for ctypes."""

import os
import sys
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_void_p,
)
from enum import IntEnum
from pathlib import Path
from typing import Any


class Tensor(Structure):
    _fields_ = (
        ("dtype", c_char_p),
        ("rank", c_int),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
    )


class Progress(Structure):
    _fields_ = (("task", c_char_p), ("done", c_int64), ("total", c_int64), ("detail", c_char_p))


class Loaded(Structure):
    _fields_ = (
        ("run", CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)),
        ("reset", CFUNCTYPE(None, c_void_p)),
        ("arena_bytes", c_size_t),
        ("state_bytes", c_size_t),
        ("alignment", c_size_t),
        ("failure", CFUNCTYPE(c_char_p, c_void_p)),
        ("outgrown", CFUNCTYPE(c_char_p, c_void_p, POINTER(c_int64))),
        ("state_save", CFUNCTYPE(c_size_t, c_void_p, c_void_p)),
        ("state_restore", CFUNCTYPE(c_int, c_void_p, c_char_p, c_size_t)),
        ("state_length", CFUNCTYPE(c_int32, c_void_p)),
        ("truncate", CFUNCTYPE(c_int, c_void_p, c_int32)),
    )


class RunStatus(IntEnum):
    """Those of NAME_run that other bounds may cure."""

    BAD_SHAPE = 19
    STATE_FULL = 20


class ValueKind(IntEnum):
    """Those for which a keyword takes more than text."""

    SIZES = 4
    DATA = 7
    LIBRARY = 8


class Option(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("placeholder", c_char_p),
        ("kind", c_int),
        ("commands", c_char_p),
        ("help", c_char_p),
        ("heading", c_char_p),
        ("default_value", c_char_p),
        ("choices", POINTER(c_char_p)),
        ("letter", c_char),
        ("is_command_line_only", c_bool),
    )


ProgressFunction = CFUNCTYPE(c_int, c_void_p, POINTER(Progress))

# Each function's result, and its parameters after the handle.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "branch": (c_void_p,),
    "free": (None,),
    "error": (c_char_p,),
    "set_model_file": (c_int, c_char_p),
    "set_model_bytes": (c_int, c_char_p, c_size_t, c_char_p),
    "set_option": (c_int, c_char_p, c_char_p),
    "set_option_data": (c_int, c_char_p, c_char_p, POINTER(Tensor)),
    "add_input": (c_int, c_char_p, POINTER(Tensor)),
    "set_progress": (None, ProgressFunction, c_void_p),
    "compile": (c_int,),
    "survey": (c_int, POINTER(c_char_p)),
    "run": (c_int,),
    "profile": (c_int,),
    "eval": (c_int, POINTER(Tensor)),
    "train": (c_int, POINTER(Tensor)),
    "verify": (c_int, c_char_p),
    "load_entry": (c_int, c_char_p, POINTER(POINTER(Loaded))),
    "report": (c_char_p,),
    "report_html": (c_int, POINTER(c_char_p)),
    "write_report_html": (c_int, c_char_p),
    "file_count": (c_int,),
    "file_name": (c_char_p, c_int),
    "file_contents": (c_int, c_int, POINTER(c_void_p), POINTER(c_size_t)),
    "write_files": (c_int, c_char_p),
    "output_count": (c_int,),
    "output": (POINTER(Tensor), c_int),
    "targets": (c_int, POINTER(c_char_p)),
}


def _path() -> str:
    """A wheel has the library in the package, and a checkout in its build folder."""
    package = Path(__file__).parent
    suffix = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
    installed = package / f"libingot{suffix}"
    usual = installed if installed.exists() else package.parents[1] / "build" / installed.name
    return os.environ.get("INGOT_LIBRARY") or str(usual)


def _open() -> CDLL:
    try:
        opened = CDLL(_path())
    except OSError as error:
        raise ImportError(f"{error}\n  help: run `make`, or `pip install .`") from None
    opened.ingot_version.restype = c_char_p
    opened.ingot_new.restype = c_void_p
    opened.ingot_option.restype = POINTER(Option)
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(opened, f"ingot_{name}")
        function.restype, function.argtypes = result, [c_void_p, *parameters]
    return opened


library = _open()
