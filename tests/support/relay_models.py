"""Writes Relay text for tests, and finds what TVM recorded."""

import base64
import json
import struct

import numpy as np

from harness import ROOT, run_model

RECORDED = ROOT / "tests/import/relay/recorded"


def recorded(name):
    """The model, its inputs and TVM's answers."""
    with np.load(RECORDED / f"{name}.npz") as arrays:
        inputs = [arrays[key] for key in arrays if key.startswith("input")]
        answers = [arrays[key] for key in arrays if key.startswith("output")]
    return RECORDED / f"{name}.relay", inputs, answers


def seeded(shape, dtype=np.float32):
    scale = 1 if dtype == np.float32 else 127
    return (np.random.default_rng(np.sum(shape)).uniform(-1, 1, shape) * scale).astype(dtype)


def declare(**arrays):
    return ", ".join(f"%{name}: Tensor[{x.shape}, {x.dtype}]" for name, x in arrays.items())


def tensor_bytes(x):
    kind = "iuf".index(x.dtype.kind)
    head = struct.pack("<QQiiiBBH", 0xDD5E40F096B4A13F, 0, 1, 0, x.ndim, kind, 8 * x.itemsize, 1)
    return head + struct.pack(f"<{x.ndim + 1}q", *x.shape, x.nbytes) + x.tobytes()


def params_bytes(weights):
    names = b"".join(struct.pack("<Q", len(name)) + name.encode() for name in weights)
    count = struct.pack("<Q", len(weights))
    tensors = b"".join(map(tensor_bytes, weights.values()))
    return struct.pack("<QQ", 0xF7E58D4F05049CB7, 0) + count + names + count + tensors


def metadata(*tensors):
    """The section's JSON, for tensors that are already bytes."""
    positions = range(len(tensors))
    nodes = [
        {"type_key": ""},
        {"type_key": "Map", "keys": ["relay.Constant"], "data": [2]},
        {"type_key": "Array", "data": [3 + i for i in positions]},
        *({"type_key": "relay.Constant", "attrs": {"data": str(i)}} for i in positions),
    ]
    arrays = [base64.b64encode(tensor).decode() for tensor in tensors]
    return json.dumps({"root": 1, "nodes": nodes, "b64ndarrays": arrays}, indent=2)


def write_dump(folder, text, *constants):
    if constants:
        text += "\n#[metadata]\n" + metadata(*map(tensor_bytes, constants))
    path = folder / "model.relay"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def run_text(folder, body, **inputs):
    model = write_dump(folder, f"def @main({declare(**inputs)}) {{\n{body}\n}}")
    return run_model(model, inputs, "--target", "c").outputs
