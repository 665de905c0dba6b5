"""Seeded Llama-style models, with the inputs and outputs that Optimum gives them.

The weights go to a data file one at a time, so a model may be larger than memory.
"""

import numpy as np
import onnx

from onnx_models import parse

BLOCK = 32
CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64[1] last = {-1}, int64[1] second = {1},
    int64[2] middle = {1, 2}, float hidden = {-10000}, float seen = {0},
    float tiny = {1e-5}, int64[4] heads = {0, 0, -1, 16}, int64[3] joined = {0, 0, -1}>"""

# A token sees the keys up to its own position, less those that the attention mask hides.
START = """
    x0 = Gather(embedding, input_ids)
    shape = Shape(attention_mask)
    total = Gather(shape, one)
    keys = Range(zero, total, one)
    column = Unsqueeze(position_ids, last)
    earlier = LessOrEqual(keys, column)
    causal = Unsqueeze(earlier, second)
    flags = Cast <to = 9> (attention_mask)
    present = Unsqueeze(flags, middle)
    visible = And(causal, present)
    wide_mask = Where(visible, seen, hidden)
    mask = CastLike(wide_mask, x0)
    epsilon = CastLike(tiny, x0)
"""


class Writer:
    def __init__(self, data, form):
        self.data, self.form = data, form
        self.dtype = np.dtype("float16" if form == "float16" else "float32")
        self.random = np.random.default_rng(0)
        self.lines, self.tensors = [START], []

    def store(self, name, array):
        kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = onnx.TensorProto(name=name, data_type=kind, dims=array.shape)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        place = {"location": "model.data", "offset": self.data.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        array.tofile(self.data)
        self.tensors.append(tensor)

    def floats(self, name, shape, size):
        """Each tensor repeats a long run of its own, which is quick to make."""
        run = self.random.uniform(-size, size, 100_003).astype(self.dtype)
        self.store(name, np.resize(run, shape))

    def product(self, result, x, depth, filters):
        if self.form != "int4":
            self.floats(f"{result}_w", (depth, filters), 2 / depth**0.5)
            return self.lines.append(f"{result} = MatMul({x}, {result}_w)")
        run = self.random.integers(0, 256, 100_003, np.uint8)
        self.store(f"{result}_w", np.resize(run, (filters, depth // BLOCK, BLOCK // 2)))
        self.floats(f"{result}_s", (filters * depth // BLOCK,), 0.4 / depth**0.5)
        sizes = f"K = {depth}, N = {filters}, bits = 4, block_size = {BLOCK}"
        operands = f"{x}, {result}_w, {result}_s"
        return self.lines.append(f"{result} = com.microsoft.MatMulNBits <{sizes}> ({operands})")

    def normalize(self, y, x, width):
        self.floats(f"{y}_gain", (width,), 1.5)
        self.lines.append(f"""
            {y}_square = Mul({x}, {x})
            {y}_mean = ReduceMean <axes = [-1]> ({y}_square)
            {y}_padded = Add({y}_mean, epsilon)
            {y}_root = Sqrt({y}_padded)
            {y}_unit = Div({x}, {y}_root)
            {y} = Mul({y}_gain, {y}_unit)""")

    def layer(self, n, width):
        self.normalize(f"a{n}", f"x{n}", width)
        for part in "qkv":
            self.product(f"{part}{n}", f"a{n}", width, width)
            self.lines.append(f"""
                {part}{n}_split = Reshape({part}{n}, heads)
                {part}{n}_heads = Transpose <perm = [0, 2, 1, 3]> ({part}{n}_split)""")
        self.lines.append(f"""
            "present.{n}.key" = Concat <axis = 2> ("past_key_values.{n}.key", k{n}_heads)
            "present.{n}.value" = Concat <axis = 2> ("past_key_values.{n}.value", v{n}_heads)
            turned{n} = Transpose <perm = [0, 1, 3, 2]> ("present.{n}.key")
            scores{n} = MatMul(q{n}_heads, turned{n})
            masked{n} = Add(scores{n}, mask)
            shares{n} = Softmax(masked{n})
            mixed{n} = MatMul(shares{n}, "present.{n}.value")
            back{n} = Transpose <perm = [0, 2, 1, 3]> (mixed{n})
            flat{n} = Reshape(back{n}, joined)""")
        self.product(f"o{n}", f"flat{n}", width, width)
        self.lines.append(f"h{n} = Add(x{n}, o{n})")
        self.normalize(f"m{n}", f"h{n}", width)
        self.product(f"gate{n}", f"m{n}", width, 3 * width)
        self.product(f"up{n}", f"m{n}", width, 3 * width)
        self.lines.append(f"open{n} = Sigmoid(gate{n}) silu{n} = Mul(gate{n}, open{n})")
        self.lines.append(f"gated{n} = Mul(silu{n}, up{n})")
        self.product(f"down{n}", f"gated{n}", 3 * width, width)
        self.lines.append(f"x{n + 1} = Add(h{n}, down{n})")


def ports(real, layers, width, vocabulary):
    inputs = [
        "int64[batch_size,sequence_length] input_ids",
        "int64[batch_size,total] attention_mask",
        "int64[batch_size,sequence_length] position_ids",
    ]
    outputs = [f"{real}[batch_size,sequence_length,{vocabulary}] logits"]
    for cache in (f"{n}.{part}" for n in range(layers) for part in ("key", "value")):
        heads = f"{real}[batch_size,{width // 16}"
        inputs.append(f'{heads},past_sequence_length,16] "past_key_values.{cache}"')
        outputs.append(f'{heads},total,16] "present.{cache}"')
    return f"({', '.join(inputs)}) => ({', '.join(outputs)})"


def write_llama(folder, form="float32", layers=1, width=32, vocabulary=300):
    """`form` is float32, float16 or int4. A layer has 13 * width ** 2 weights."""
    with (folder / "model.data").open("wb") as data:
        writer = Writer(data, form)
        writer.floats("embedding", (vocabulary, width), 1)
        for n in range(layers):
            writer.layer(n, width)
        writer.normalize("final", f"x{layers}", width)
        writer.product("logits", "final", width, vocabulary)
    edges = ports("float16" if form == "float16" else "float", layers, width, vocabulary)
    body = "\n".join(writer.lines)
    model = parse(f"llama {edges} {CONSTANTS} {{{body}}}", domains=["com.microsoft"])
    total = model.graph.input[1].type.tensor_type.shape.dim[1]
    total.dim_param = "past_sequence_length + sequence_length"  # the text form has no formulas
    model.graph.initializer.extend(writer.tensors)
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def cache_options(piece, capacity):
    sizes = ["batch_size=1", f"sequence_length=1..{piece}", f"past_sequence_length=0..{capacity}"]
    words = [word for size in sizes for word in ("--dim", size)]
    return ["--state", "past_key_values.*=present.*", "--last", "logits", *words]


def last_logits(running, tokens):
    """From an ONNX Runtime session, which reads all the tokens at once and keeps no cache."""
    inputs = {
        "input_ids": np.int64([tokens]),
        "attention_mask": np.ones((1, len(tokens)), np.int64),
    }
    inputs["position_ids"] = np.arange(len(tokens))[None]
    for port in running.get_inputs()[3:]:
        dtype = np.float16 if "16" in port.type else np.float32
        inputs[port.name] = np.zeros((1, port.shape[1], 0, port.shape[3]), dtype)
    return running.run(["logits"], inputs)[0][0, -1]
