"""Random scripts mean the same in C as under NumPy, build cleanly, and print to a fixed point."""

import random

import numpy as np
import pytest

from harness import assert_all_match, run_model
from scripts import printed, shapes, written
from tiny_models import STRICT, call, compiled

INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
REALS = ("float16", "float32", "float64")
DTYPES = ("bool", *INTEGERS, *REALS)
SIZE, RESULTS = 6, 14
INTEGER_FORMS = [
    *(f"({{}} {symbol} {{}})" for symbol in ("+", "-", "*", "&", "|", "^", ">>")),
    *(f"{name}({{}}, {{}})" for name in ("min", "max", "truncdiv", "truncmod")),
    *("({} // (x_int8[i] | 1))", "({} % (x_int32[i] | 1))", "({} // 3)", "({} % 5)", "({} << 2)"),
    *("(-{})", "(~{})", "abs({})", "popcount({})"),
]
REAL_FORMS = [
    *(f"({{}} {symbol} {{}})" for symbol in ("+", "-", "*", "/")),
    *("min({}, {})", "max({}, {})", "({} // 2.0)", "(-{})", "abs({})", "floor({})", "round({})"),
]


class Author:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.pick = self.chance.choice
        self.lines, self.counters, self.variables = [], ["i"], {"integer": [], "real": []}

    def element(self, dtypes):
        at = self.pick(self.counters)
        index = self.pick([at, at, f"({at} - 2) % {SIZE}", f"{at} // 2", f"{SIZE - 1} - {at}"])
        return f"x_{self.pick(dtypes)}[{index}]"

    def value(self, kind, depth):
        if depth == 0 or self.chance.random() < 0.15:
            if kind == "real":
                leaves = [self.element(REALS), self.element(REALS), "0.3", "-2.5", "1e-3"]
            else:
                leaves = [self.element(INTEGERS), self.pick(self.counters), self.element(INTEGERS)]
                leaves.append(self.pick(["0", "1", "-7", "300", "int32(2147483647)", "uint8(200)"]))
            return self.pick(leaves + self.variables[kind][-2:])
        below = [self.value(kind, depth - 1) for _ in range(2)]
        form = self.chance.random()
        if form < 0.15:
            shape = self.pick(["({1} if {0} else {2})", "select({}, {}, {})"])
            return shape.format(self.test(depth - 1), *below)
        if form < 0.35:
            source = self.pick([self.value("integer", depth - 1), self.value("real", depth - 1)])
            source = self.pick([source, source, self.test(depth - 1)])
            return f"{self.pick(REALS if kind == 'real' else INTEGERS)}({source})"
        return self.pick(REAL_FORMS if kind == "real" else INTEGER_FORMS).format(*below)

    def test(self, depth):
        kind = self.pick(["integer", "integer", "real"])
        a, b = self.value(kind, depth), self.value(kind, 0)
        plain = f"({a} {self.pick(['<', '<=', '>', '>=', '==', '!='])} {b})"
        if depth == 0:
            return self.pick([plain, plain, self.element(["bool"]), f"(1 <= {a} < {b})"])
        joined = f"({plain} {self.pick(['and', 'or', '&', '^'])} {self.test(depth - 1)})"
        return self.pick([plain, joined, f"(not {joined})"])

    def block(self, indent, target, depth):
        """Statements that end by giving `target` a value."""
        pad, counts = "    " * indent, {kind: len(names) for kind, names in self.variables.items()}
        kind = self.pick(["integer", "real"])
        name = f"v{len(self.lines)}"
        self.lines.append(f"{pad}{name} = {self.value(kind, 2)}")
        self.variables[kind].append(name)
        if depth and self.chance.random() < 0.4:
            self.counters.append(f"k{len(self.lines)}")
            loop = f"{self.pick(['range', 'unroll'])}({self.pick(['3', 'i', 'i, 4', '4, i, -2'])})"
            self.lines.append(f"{pad}for {self.counters[-1]} in {loop}:")
            self.lines.append(f"{pad}    {name} {self.pick(['+=', '='])} {self.value(kind, 2)}")
            self.counters.pop()
        if depth and self.chance.random() < 0.5:
            for opening in (f"if {self.test(1)}:", "else:"):
                self.lines.append(pad + opening)
                self.block(indent + 1, target, depth - 1)
        else:
            self.lines.append(f"{pad}{target} = {self.value(kind, 3)}")
        self.variables = {kind: self.variables[kind][:count] for kind, count in counts.items()}

    def script(self):
        self.lines.append(f"def f({', '.join(f'x_{dtype}' for dtype in DTYPES)}):")
        for n in range(RESULTS):
            self.lines.append(f"    y{n} = output_tensor(({SIZE},), '{self.pick(DTYPES)}')")
            self.lines.append(f"    for i in {self.pick(['range', 'vectorize'])}({SIZE}):")
            self.block(2, f"y{n}[i]", 2)
        return "\n".join(
            [*self.lines, f"    return {', '.join(f'y{n}' for n in range(RESULTS))}\n"]
        )


def values(dtype, seed):
    chance = np.random.default_rng(seed)
    if dtype not in INTEGERS:
        return (chance.standard_normal(SIZE) * [0, 0, 1, 9, 100, 3]).astype(dtype)
    limits = np.iinfo(dtype)
    middle = chance.integers(-9, 9, SIZE - 2).astype(dtype)
    return chance.permutation(np.append(middle, np.array([limits.min, limits.max], dtype)))


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 30))]
)
def test_a_random_script(seed, tmp_path):
    source = written(tmp_path, Author(seed).script())
    inputs = {f"x_{dtype}": values(dtype, [seed, n]) for n, dtype in enumerate(DTYPES)}
    again = printed(source, tmp_path, *shapes(**inputs))
    want = run_model(again, inputs, "--target", "script").outputs
    assert_all_match(run_model(source, inputs, "--target", "c").outputs, want)
    report = compiled(again, tmp_path, "net")
    # A random condition may well be one that is never true.
    for compiler, *lenient in (["gcc"], ["clang", "-Wno-tautological-overlap-compare"]):
        call(compiler, *STRICT, *lenient, *report["cflags"], "-fsyntax-only", "net.c", cwd=tmp_path)
