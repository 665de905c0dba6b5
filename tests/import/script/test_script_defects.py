"""The 18 defects of TVM's hybrid-script printer, and that ours has none of them.

Each script is printed, read back and printed to the same bytes, and then gives NumPy's answer both
in C and under Python.
"""

import ast
import math
import re

import numpy as np
import pytest

from harness import assert_all_match, report_of, run_model
from onnx_models import floats, oracle, saved, single
from scripts import check_script, function, printed, written

A = np.array([-1.5, 2.25, 0.5, -4], np.float32)
NUMERATORS = np.array([-7, 7, -7, 7], np.int32)
DIVISORS = np.array([2, 2, -2, -2], np.int32)


def check(folder, body, want):
    return check_script(folder, function(body), {"a": A}, [np.asarray(want, np.float32)])


def test_1_a_conditional_expression_gets_parentheses(tmp_path):
    body = """
        for i in range(4):
            x = a[i]
            b[i] = x + (x if x > 0.0 else 10.0)
    """
    text = check(tmp_path, body, A + np.where(A > 0, A, 10))
    assert "x + (x if x > float32(0.0) else float32(10.0))" in text


def test_2_a_select_stays_on_its_line(tmp_path):
    body = """
        for i in range(4):
            b[i] = select(i < 2, a[i], a[0]) * 2.0
    """
    text = check(tmp_path, body, 2 * A[[0, 1, 0, 0]])
    assert "b[i] = select(i < 2, a[i], a[0]) * float32(2.0)\n" in text


def test_3_a_guarded_load_stays_guarded_and_unlike_a_select(tmp_path):
    body = """
        for i in range(4):
            b[i] = a[i + 1] if i < 3 else select(a[0] < 0.0, a[1], a[2])
    """
    text = check(tmp_path, body, A[[1, 2, 3, 1]])
    assert re.search(r"if i < 3:\n +chosen = a\[i \+ 1\]\n +else:\n +chosen = select\(", text)


def test_4_not_gets_parentheses(tmp_path):
    body = """
        for i in range(4):
            c = a[i] > 0.0
            b[i] = (1 + (not c)) * 2 + ((not c) == (i < 2))
    """
    text = check(tmp_path, body, (1 + ~(A > 0)) * 2 + (~(A > 0) == (np.arange(4) < 2)))
    assert "1 + int32(not c)" in text
    assert "(not c) == (i < 2)" in text


def test_5_truncating_and_floor_division_differ(tmp_path):
    source = """
        def f(n, d):
            q = output_tensor((4, 4), "int32")
            for i in range(4):
                q[0, i] = n[i] // d[i]
                q[1, i] = n[i] % d[i]
                q[2, i] = truncdiv(n[i], d[i])
                q[3, i] = truncmod(n[i], d[i])
            return q
    """
    n, d = NUMERATORS, DIVISORS
    want = np.array([n // d, n % d, np.trunc(n / d), np.fmod(n, d)], np.int32)
    text = check_script(tmp_path, source, {"n": n, "d": d}, [want])
    assert "q[2, i] = truncdiv(n[i], d[i])" in text
    assert "q[3, i] = truncmod(n[i], d[i])" in text


def test_6_unsigned_and_floored_division_are_not_true_division(tmp_path):
    source = """
        def f(u, a):
            q = output_tensor((4,), "uint32")
            r = output_tensor((4,), "float32")
            for i in range(4):
                q[i] = u[i] // 2 * 2
                r[i] = a[i] // 2.0
            return q, r
    """
    u = np.array([7, 2**32 - 1, 0, 9], np.uint32)
    text = check_script(tmp_path, source, {"u": u, "a": A}, [u // 2 * 2, A // 2])
    assert "u[i] // uint32(2)" in text
    assert "floor(a[i] / float32(2.0))" in text


def test_7_a_loop_keeps_its_kind_and_lower_bound(tmp_path):
    body = """
        for i in parallel(4):
            b[i] = a[i]
        for i in vectorize(1, 4):
            b[i] += 1.0
        for i in unroll(2, 4):
            b[i] += 1.0
        for i in range(3, 4):
            b[i] += 1.0
    """
    text = check(tmp_path, body, A + np.arange(4))
    loops = re.findall(r"for i in (.*):", text)
    assert loops == ["parallel(4)", "vectorize(1, 4)", "unroll(2, 4)", "range(3, 4)"]


def test_8_an_allocation_keeps_its_place_condition_and_scope(tmp_path):
    body = """
        plain = allocate((4,), "float32", "")
        for i in range(4):
            plain[i] = a[i]
            if i > 0:
                pair = allocate((2, 3), "uint8", "local")
                pair[1, 2] = i
                plain[i] += pair[1, 2]
            b[i] = plain[i]
    """
    text = check(tmp_path, body, A + np.arange(4))
    assert 'plain = allocate((4,), "float32")\n' in text
    assert re.search(r'if i > 0:\n +pair = allocate\(\(2, 3\), "uint8", "local"\)', text)


def test_9_attributes_and_virtual_threads_are_kept(tmp_path):
    body = """
        with layer("first", "Neg"):
            for v in bind("vthread", 2):
                for t in bind("threadIdx.x", 2):
                    b[v * 2 + t] = -a[v * 2 + t]
    """
    text = check(tmp_path, body, -A)
    assert 'with layer("first", "Neg"):' in text
    assert re.findall(r"bind\(.*\)", text) == ['bind("vthread", 2)', 'bind("threadIdx.x", 2)']


def test_10_lets_and_calls_are_indented(tmp_path):
    body = """
        for i in range(4):
            x = a[i]
            call_extern("int32", "abs", i)
            root = call_extern("float32", "cbrtf", x)
            b[i] = root
    """
    text = check(tmp_path, body, np.cbrt(A))
    loop = next(node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.For))
    assert [ast.unparse(line.targets[0]) for line in loop.body] == ["x", "returned", "root", "b[i]"]


def test_11_an_empty_body_is_pass(tmp_path):
    body = """
        with layer("nothing"):
            for i in range(4):
                pass
        for trip in repeat(2):
            pass
        for i in range(4):
            if a[i] > 0.0:
                pass
            b[i] = a[i]
    """
    text = check(tmp_path, body, A)
    assert 'with layer("nothing"):\n        pass\n' in text
    assert "for trip in repeat(2):\n        pass\n" in text


def test_12_literals_keep_their_types_and_infinity_is_a_number(tmp_path):
    source = """
        def f(a):
            wide = output_tensor((3,), "int64")
            huge = output_tensor((1,), "uint64")
            flag = output_tensor((1,), "bool")
            real = output_tensor((5,), "float32")
            wide[0] = int64(a[1]) * int64(1073741824) * 2
            wide[1] = ninf("int64")
            wide[2] = 9007199254740993
            huge[0] = 18446744073709551615
            flag[0] = True
            real[0] = inf("float32")
            real[1] = ninf("float32")
            real[2] = nan("float32")
            real[3] = a[1] / -0.0
            real[4] = 1e-45 * 3.0e38
            return wide, huge, flag, real
    """
    want = [
        np.array([2**32, -(2**63), 2**53 + 1], np.int64),
        np.array([2**64 - 1], np.uint64),
        np.array([True]),
        np.array([np.inf, -np.inf, np.nan, -np.inf, 3e-7], np.float32),
    ]
    text = check_script(tmp_path, source, {"a": A}, want)
    for literal in ("int64(2)", "= True", 'inf("float32")', 'nan("float32")', "float32(-0.0)"):
        assert literal in text


def test_13_a_cast_to_the_same_type_stays_in_its_expression(tmp_path):
    body = """
        for i in range(4):
            b[int32(i)] = float32(a[i] + 1.0) * float32(float32(a[i]))
    """
    text = check(tmp_path, body, (A + 1) * A)
    assert "b[i] = (a[i] + float32(1.0)) * a[i]\n" in text


def test_14_every_printed_intrinsic_can_be_read(tmp_path):
    x, n = np.float32(0.625), np.int32(-77)
    names = "floor ceil sqrt exp expm1 log log1p erf sin cos tan asin acos atan sinh cosh tanh"
    reals = {name: getattr(math, name)(x) for name in (*names.split(), "asinh", "atanh")}
    cases = {f"{name}(x)": value for name, value in reals.items()} | {
        "acosh(x + 1.0)": math.acosh(x + 1),
        "atan2(x, -x)": 0.75 * math.pi,
        "power(x, 3.5)": x**3.5,
        "fmod(-x, 0.5)": -0.125,
        "round(x * 4.0)": 3,
        "nearbyint(x * 4.0)": 2,
        "abs(n)": 77,
        "n << 3": -616,
        "n >> 2": -20,
        "n ** 3": -456533,
        "~n & 0xF0 | 1 ^ 3": 76 & 0xF0 | 1 ^ 3,
        "multiply_high(n, 1 << 30)": -38,
        "shift_round(n, 1)": -39,
        "leading_zeros(-n)": 25,
    }
    lines = "".join(f"    y[{i}] = {case}\n" for i, case in enumerate(cases))
    source = f"def f(x, n):\n    y = output_tensor(({len(cases)},))\n{lines}    return y\n"
    check_script(tmp_path, source, {"x": x, "n": n}, [np.array(list(cases.values()), np.float32)])


def test_15_strings_are_escaped_and_names_made_safe(tmp_path):
    names = ["if", "min", "lambda", "a.b/c:0", "a_b_c_0", "9", 'say "é"\\\n', "float32", "net"]
    inputs = {f"x{i}": floats(2, seed=i) for i in range(len(names))}
    model = single(f"y = Min({', '.join(inputs)})", inputs)
    for port, name in zip(model.graph.input, names, strict=True):
        port.name = name
    model.graph.node[0].input[:] = names
    model.graph.node[0].name = '"""\nimport os # \\'
    path = saved(model, tmp_path)
    script = printed(path, tmp_path)
    assert report_of("inspect", script)["inputs"] == report_of("inspect", path)["inputs"]
    texts = {x.value for x in ast.walk(ast.parse(script.read_text())) if type(x) is ast.Constant}
    assert {model.graph.node[0].name, *names[:4], *names[5:]} <= texts
    for target in ("c", "script"):
        result = run_model(script, list(inputs.values()), "--target", target)
        assert_all_match(result.outputs, oracle(path, inputs.values()))


def test_16_bound_variables_get_names_of_their_own(tmp_path):
    source = """
        @script
        def row(a, b, y):
            for t in bind("threadIdx.x", 2):
                b[y * 2 + t] = a[t * 2 + y]

        @script
        def f(t):
            b = output_tensor((4,))
            for min in bind("blockIdx.x", 2):
                row(t, b, min)
            return b
    """
    text = check_script(tmp_path, source, {"t": A}, [A[[0, 2, 1, 3]]])
    assert re.findall(r"for (\w+) in bind", text) == ["min_2", "t_2"]


@pytest.mark.parametrize("options", [(), ("--no-memory-reuse",), ("--threads", 2)])
def test_17_the_last_form_of_a_model_can_be_shown(options, tmp_path):
    """After fusion and planning: vector loops, lets, flat views of shared memory, a bool cast."""
    nodes = """
        r = Reshape(x, shape)
        c = Cast <to = 9> (r)
        m = Cast <to = 1> (c)
        s = Softmax(r)
        y = Concat <axis = 1> (m, s)
    """
    x = np.maximum(floats(4, 16), 0)
    path = saved(single(nodes, {"x": x}, shape=[2, 32]), tmp_path)
    script = printed(path, tmp_path, *options)
    for part in ("vectorize(32)", "bool(", "allocate(", " // 16"):
        assert part in script.read_text()
    assert_all_match(run_model(script, [x], "--target", "script").outputs, oracle(path, [x]))


def test_18_parameters_carry_their_shapes_and_types(tmp_path):
    source = written(tmp_path, "def f(a, n):\n    return a[n, 2]\n")
    script = printed(source, tmp_path, "--shape", "a=2x3:int8", "--shape", "n=:int64")
    assert 'a: Tensor((2, 3), "int8"),\n    n: int64,\n' in script.read_text()
    inputs = report_of("compile", script, "-o", tmp_path / "out")["inputs"]
    assert [(port["dtype"], port["shape"]) for port in inputs] == [("int8", [2, 3]), ("int64", [])]
