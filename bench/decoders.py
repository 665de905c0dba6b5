"""A Llama-style model with its cache, in Ingot and in its peers, behind one interface."""

import ctypes
import json
import mmap
import subprocess
from pathlib import Path
from typing import Any, Protocol

import numpy as np

import engines
from models import Array

PIECE = 128  # the most tokens in one run


class Decoder(Protocol):
    def feed(self, tokens: Array) -> Array:
        """Appends up to PIECE tokens to the cache, and returns the last one's logits."""

    def truncate(self, length: int) -> None: ...


def text_inputs(tokens: Array, past: int) -> dict[str, Array]:
    end = past + len(tokens)
    return {
        "input_ids": tokens[None].astype(np.int64),
        "attention_mask": np.ones((1, end), np.int64),
        "position_ids": np.arange(past, end, dtype=np.int64)[None],
    }


def address(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def memory(size: int) -> Array:
    """Plain pages, as a C program gets. NumPy would ask for huge ones."""
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8)


class Ingot:
    def __init__(self, path: Path, folder: Path, capacity: int, options: list[str]) -> None:
        command = [str(engines.INGOT), "compile", str(path), "-o", str(folder), "--name", "model"]
        command += ["--state", "past_key_values.*=present.*", "--dim", "batch_size=1"]
        command += ["--dim", f"sequence_length=1..{PIECE}"]
        command += ["--dim", f"past_sequence_length=0..{capacity}", "--json", *options]
        self.report: dict[str, Any] = json.loads(subprocess.check_output(command))
        flags = self.report["cflags"] + self.report["ldflags"]
        self.library = engines.build_library(folder / "model.c", flags)
        self.arena = memory(self.report["arena_bytes"])
        self.state = memory(self.report["state_bytes"])
        self.logits = np.zeros(self.report["outputs"][0]["shape"][1:], np.float32)
        self.library.model_reset(address(self.state))

    def feed(self, tokens: Array) -> Array:
        past = self.library.model_state_length(address(self.state))
        inputs = text_inputs(tokens, past).values()
        shapes = np.array([size for x in inputs for size in x.shape] + [0, 0, 0], np.int32)
        arrays = [self.arena, self.state, shapes, *inputs, self.logits]
        if status := self.library.model_run(*map(address, arrays)):
            raise RuntimeError(f"the run failed with status {status}")
        last: Array = self.logits[shapes[-2] - 1]
        return last

    def truncate(self, length: int) -> None:
        self.library.model_truncate(address(self.state), length)


class OnnxRuntime:
    """The cache stays in ONNX Runtime's own values, so Python copies none of it."""

    def __init__(self, path: Path, threads: int) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.log_severity_level = 3
        # Idle threads would otherwise go on spinning during the other engines' turns.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.value = onnxruntime.OrtValue.ortvalue_from_numpy
        empty = {
            port.name: self.value(np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32))
            for port in self.session.get_inputs()
            if port.name.startswith("past")
        }
        self.length = 0
        self.caches = {0: empty}

    def feed(self, tokens: Array) -> Array:
        past = self.caches[self.length]
        inputs = {name: self.value(x) for name, x in text_inputs(tokens, self.length).items()}
        logits, *present = self.session.run_with_ort_values(None, inputs | past)
        self.length += len(tokens)
        self.caches[self.length] = dict(zip(past, present, strict=True))
        last: Array = logits.numpy()[0, -1]
        return last

    def truncate(self, length: int) -> None:
        self.length = length
        self.caches = {held: cache for held, cache in self.caches.items() if held in (0, length)}


class LlamaCpp:
    def __init__(self, path: Path, threads: int, capacity: int, flash: bool) -> None:
        import llama_cpp

        self.api = llama_cpp
        self.model = llama_cpp.Llama(
            str(path),
            n_ctx=capacity,
            n_threads=threads,
            n_threads_batch=threads,
            flash_attn=flash,
            verbose=False,
        )

    def feed(self, tokens: Array) -> Array:
        self.model.eval(tokens.tolist())
        logits = self.api.llama_get_logits_ith(self.model.ctx, -1)
        return np.ctypeslib.as_array(logits, (self.model.n_vocab(),))

    def truncate(self, length: int) -> None:
        self.model.n_tokens = length  # the next `eval` drops the rest of the cache
