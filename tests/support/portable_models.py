"""Models that reach every kernel of the target `c`, with sizes that fill no tile or panel."""

import numpy as np

from onnx_models import floats, parse, saved

# Channels, filters, window, and further attributes.
CONVOLUTIONS = [
    (3, 13, (3, 3), "pads=[1,1,1,1], strides=[2,2]"),
    (5, 8, (3, 5), "pads=[0,4,2,6]"),
    (29, 17, (3, 3), "pads=[1,1,1,1]"),
    (6, 9, (3, 3), "pads=[2,3,2,1], dilations=[2,3]"),
    (12, 30, (2, 3), "pads=[1,1,0,1], group=3"),
    (300, 11, (3, 3), "pads=[1,1,1,1]"),  # a long sum
    (7, 3, (1, 1), "group=1"),
    (8, 8, (3, 3), "pads=[1,1,1,1], group=8"),
    (21, 21, (5, 3), "pads=[2,3,2,3], strides=[2,1], dilations=[1,2], group=21"),
]

TRANSFORMER = """m (float[2,{rows},24] x) => (float[] y) {{
    normal = LayerNormalization(x, gain, shift)
    query = MatMul(normal, to_query)  key = MatMul(normal, to_key)
    turned = Transpose<perm=[0,2,1]>(key)
    product = MatMul(query, turned)  scores = Div(product, four)
    shares = Softmax(scores)  mixed = MatMul(shares, x)
    wide = MatMul(mixed, up)
    argument = Div(wide, root)  curve = Erf(argument)  twice = Add(curve, one)
    gated = Mul(wide, twice)  gelu = Mul(gated, half)
    narrow = MatMul(gelu, down)  sum = Add(narrow, x)
    gate = Sigmoid(sum)  y = Mul(sum, gate)
}}"""


def weights(*shape, seed=0):
    return floats(*shape, seed=seed) / np.float32(np.prod(shape[1:]) ** 0.5)


def convolutions(folder, height=7, width=10):
    """The last has computed weights, and the one before it is transposed."""
    inputs, nodes, constants = [], [], {}
    for i, (channels, filters, window, attributes) in enumerate(CONVOLUTIONS):
        groups = int(attributes.partition("group=")[2] or 1)
        constants[f"w{i}"] = weights(filters, channels // groups, *window, seed=i)
        constants[f"b{i}"] = floats(filters, seed=i)
        inputs.append(f"float[2,{channels},{height},{width}] x{i}")
        nodes.append(f"s{i} = Conv<{attributes}>(x{i}, w{i}, b{i})")
        is_same = channels == filters == 8
        nodes.append(f"y{i} = Add(s{i}, x{i})" if is_same else f"y{i} = Relu(s{i})")
    count = len(inputs)
    constants["spread"] = weights(5, 10, 4, 3)
    nodes.append(f"y{count} = ConvTranspose<strides=[2,3], pads=[1,0,1,1]>(x1, spread)")
    nodes.append(f"y{count + 1} = Conv<pads=[1,1,1,1], group=2>(x3, computed)")
    outputs = ", ".join(f"float[] y{i}" for i in range(count + 2))
    text = f"m ({', '.join(inputs)}, float[10,3,3,3] computed) => ({outputs}) {{{' '.join(nodes)}}}"
    return saved(parse(text, **constants), folder)


def convolution_inputs(height=7, width=10):
    images = [floats(2, channels, height, width, seed=channels) for channels, *_ in CONVOLUTIONS]
    return [*images, weights(10, 3, 3, 3)]


def transformer(folder, rows=19):
    constants = {"gain": floats(24, seed=1), "shift": floats(24, seed=2)}
    shapes = {"to_query": (24, 20), "to_key": (24, 20), "up": (24, 43), "down": (43, 24)}
    for seed, (name, shape) in enumerate(shapes.items()):
        constants[name] = weights(*shape, seed=seed)
    for name, value in {"four": 4, "root": 2**0.5, "one": 1, "half": 0.5}.items():
        constants[name] = np.float32(value)
    return saved(parse(TRANSFORMER.format(rows=rows), **constants), folder)
