"""Seeded MatMulNBits nodes, and what NumPy makes of them."""

from dataclasses import dataclass

import numpy as np

from onnx_models import floats, parse, saved


def packed(codes, bits):
    """Along the last axis, from the lowest bits of each byte."""
    each = 8 // bits
    codes = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % each)])
    groups = codes.reshape(*codes.shape[:-1], -1, each) << np.arange(0, 8, bits)
    return groups.sum(-1).astype(np.uint8)


@dataclass
class Product:
    depth: int
    filters: int
    bits: int = 4
    block: int = 32
    zeros: str = ""  # or "packed", or "float"
    scales: str = "float32"  # a type that holds them exactly
    rounds: bool = False

    def __post_init__(self):
        random = np.random.default_rng([self.depth, self.filters, self.bits])
        shape = (self.filters, -(-self.depth // self.block))
        self.codes = random.integers(0, 1 << self.bits, (*shape, self.block))
        self.codes[0], self.codes[-1] = 0, (1 << self.bits) - 1
        scale = np.float32(random.uniform(-0.2, 0.2, shape) / (1 << self.bits))
        if self.scales == "bfloat16":
            self.scale = (scale.view(np.uint32) & 0xFFFF0000).view(np.float32)
        else:
            self.scale = np.float32(scale.astype(self.scales))
        self.zero = {
            "": np.full(shape, 1 << self.bits - 1),
            "packed": random.integers(0, 1 << self.bits, shape),
            "float": np.float32(random.uniform(0, 1 << self.bits, shape)),
        }[self.zeros]
        self.bias = floats(self.filters)

    def node(self, x, y):
        """Its text, and its initializers."""
        weights = {f"{y}_w": packed(self.codes, self.bits), f"{y}_s": self.scale}
        if self.zeros:
            weights[f"{y}_z"] = self.zero if self.zeros == "float" else packed(self.zero, self.bits)
        attributes = f"K={self.depth}, N={self.filters}, bits={self.bits}, block_size={self.block}"
        operands = ", ".join([x, *weights, '""', '""'][:5])
        text = f"""{y} = com.microsoft.MatMulNBits
            <{attributes}, accuracy_level={4 * self.rounds}> ({operands}, {y}_b)"""
        return text, {**weights, f"{y}_b": self.bias}

    def answer(self, x, may_round=True):
        x = np.pad(x, [(0, 0), (0, -self.depth % self.block)])
        x = x.reshape(len(x), *self.codes.shape[1:])
        if self.rounds and may_round:
            largest = np.maximum(np.abs(x).max(-1, keepdims=True), np.float32(1e-30))
            x = np.rint(x * (np.float32(127) / largest)) * np.float64(largest) / 127
        weights = (self.codes - np.float64(self.zero[..., None])) * self.scale[..., None]
        return np.float32(np.einsum("rbk,fbk->rf", x, weights) + self.bias)


def products_model(products, folder, rows="rows"):
    """Each product has an input and an output of its own."""
    nodes = [product.node(f"x{i}", f"y{i}") for i, product in enumerate(products)]
    inputs = ", ".join(f"float[{rows},{p.depth}] x{i}" for i, p in enumerate(products))
    outputs = ", ".join(f"float[{rows},{p.filters}] y{i}" for i, p in enumerate(products))
    body = "\n".join(text for text, _ in nodes)
    weights = {name: value for _, some in nodes for name, value in some.items()}
    text = f"products ({inputs}) => ({outputs}) {{ {body} }}"
    return saved(parse(text, 21, ["com.microsoft"], **weights), folder)
