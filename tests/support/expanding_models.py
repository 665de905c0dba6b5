"""Small files that stand for huge constants, huge work or millions of nodes."""

from onnx_models import parse

X = "float[1] x"
IMAGE = "float[1,1,8,8] x"


def filled(name, *shape, value="float[1] {2}"):
    sizes = ",".join(map(str, shape))
    return (
        f"{name}_shape = Constant<value_ints=[{sizes}]>()\n"
        f"{name} = ConstantOfShape<value={value}>({name}_shape)\n"
    )


def counting(name, count):
    return (
        f"{name}_0 = Constant<value_int=0>()\n{name}_1 = Constant<value_int=1>()\n"
        f"{name}_n = Constant<value_int={count}>()\n"
        f"{name}_i = Range({name}_0, {name}_n, {name}_1)\n{name} = Cast<to=1>({name}_i)\n"
    )


def ints(name, *values):
    return f"{name} = Constant<value_ints=[{','.join(map(str, values))}]>()\n"


def graph(inputs, body, functions=""):
    return parse(f"g ({inputs}) => (y) {{ {body} }}\n{functions}", 20, ["local"])


def nested_functions():
    """Eight levels of ten calls each."""
    text = ""
    for level in range(8):
        step = f"local.f{level - 1}({{0}})" if level else "Sin({0})"
        calls = "\n".join(f"t{i + 1} = {step.format(f't{i}')}" for i in range(10))
        text += '<domain: "local", opset_import: ["": 20, "local": 1]>\n'
        text += f"f{level} (t0) => (t10) {{ {calls} }}\n"
    return graph(X, "y = local.f7(x)", text)


def nested_loops(depth):
    body = "y0 = Sin(x0)"
    for i in range(depth):
        body = (
            f"y{i + 1} = Loop<body = b (int64 i{i}, bool c{i}, float[1] x{i}) => (d{i}, y{i})"
            f" {{ d{i} = Identity(c{i})\n{body} }}>(n, , x{i + 1})"
        )
    start = f"n = Constant<value_int=1000000000>()\nx{depth} = Identity(x)\n"
    return graph(X, f"{start}{body}\ny = Identity(y{depth})")


def folded_chain(count, elements):
    steps = "".join(f"c{i + 1} = Add(c{i}, c0)\n" for i in range(count))
    return graph(X, counting("c0", elements) + steps + f"y = Mul(x, c{count})")


def many_weights(count, side):
    steps = "".join(
        filled(f"w{i}", side, side, value=f"float[1] {{{i + 2}}}")
        + f"t{i + 1} = MatMul(t{i}, w{i})\n"
        for i in range(count)
    )
    return graph(f"float[1,{side}] t0", steps + f"y = Identity(t{count})")


PAIR = "c = Constant<value_floats=[1.0, 2.0]>()\n"
BILLION = 10**9
WIDE = "pads=[20000,20000,20000,20000]"
EXPANDS, NODES = "the limit is 1536 MiB", "the limit is 2000000 nodes"

# Each with words of its refusal, or None if it compiles.
QUICK = {
    "filled output": (graph("", filled("y", 2 * BILLION)), None),
    "filled weights": (many_weights(1, 46000), EXPANDS),
    "filled and summed": (graph("", filled("c", 2 * BILLION) + "y = ReduceSum(c)"), None),
    "too many elements": (graph("", filled("y", 65536, 65536)), "the limit is 2147483647"),
    "too many axes": (graph("", filled("y", *[1] * 9)), "the limit is 8"),
    "expanded": (
        graph("", PAIR + ints("s", BILLION, 2) + "e = Expand(c, s)\ny = Flatten<axis=0>(e)"),
        EXPANDS,
    ),
    "tiled": (graph("", PAIR + ints("n", BILLION) + "y = Tile(c, n)"), EXPANDS),
    "range": (graph(X, counting("c", 2 * BILLION) + "y = Mul(x, c)"), None),
    "sorted": (graph("", counting("c", 10**5) + ints("k", 10**5) + "y, i = TopK(c, k)"), None),
    "padded": (graph(X, ints("p", BILLION, BILLION) + "y = Pad(x, p)"), None),
    "reflected": (graph(X, ints("p", BILLION, BILLION) + 'y = Pad<mode="reflect">(x, p)'), None),
    "huge pool": (graph(IMAGE, f"y = AveragePool<kernel_shape=[40000,40000], {WIDE}>(x)"), None),
    "huge kernel": (
        graph(IMAGE, filled("w", 1, 1, 40000, 40000) + f"y = Conv<{WIDE}>(x, w)"),
        EXPANDS,
    ),
    "huge padding": (graph(IMAGE, filled("w", 1, 1, 3, 3) + f"y = Conv<{WIDE}>(x, w)"), None),
    "nested loops": (nested_loops(16), None),
    "deeper loops": (nested_loops(17), "the limit is 16"),
}
SLOW = {
    "many filled weights": (many_weights(200, 2048), EXPANDS),
    "folded chain": (folded_chain(1000, 2**20), None),
    "nested functions": (nested_functions(), NODES),
}
