"""Scripts that are wrong, and scripts that are right but oddly saved."""

import random
import re

import pytest

from harness import ingot, sample
from scripts import function, printed, refused, written
from tiny_models import INT8_MODEL

LOOP = "for i in range(4):\n    "

# The body, where the caret goes, and what is said.
FAULTS = [
    ("b[0] = a[4]", "4:12", "the index is 4 along axis 0 of 'a', which is float32[4]"),
    ("b[-1] = 0", "4:5", "an index cannot be negative"),
    (LOOP + "b[i] = a[i + 1]", "5:16", "the index reaches 4"),
    (LOOP + "j = i - 1\n    b[i] = a[j]", "6:16", "the index reaches -1"),
    (LOOP + "if i > 1:\n        b[i] = a[i * 2 - 2]", "6:20", "the index reaches 4"),
    (LOOP + "if a[i] > 0.0:\n        b[i + 4] = 0", "6:13", "the index reaches 7"),
    ("b.flat[4] = 0", "4:5", "the index is 4"),
    ("b[0] = a.shape[1]", "4:12", "out of range for a tuple of 1"),
    ("b[0] = a[0, 0]", "4:12", "is given 2 indices"),
    ("b[0] = a", "4:12", "a number is needed here, not a tensor"),
    ("b[0] = a[0.5]", "4:14", "an integer is needed here"),
    ("b[0] = a[1:2]", "4:15", "only tuples can be sliced"),
    (LOOP + "b[i] += a[i]", "5:9", "'b' is read before anything writes it"),
    ("pass", "3:9", "'b' is returned before anything writes it"),
    ("b[0] = c", "4:12", "nothing is named 'c'"),
    (LOOP + "x = a[i]\nb[0] = x", "6:12", "'x' ended with the loop"),
    (LOOP + "if i == 0:\n        x = 0.0\n    x += a[i]", "7:9", "only if an earlier condition"),
    ("if a[0] > 0.0:\n    t = (a[1], 2)\nb[0] = t[0]", "5:14", "used after the condition"),
    (LOOP + "i = 0", "5:9", "a loop's variable cannot be assigned to"),
    ("x = 0\n" + LOOP + "x += a[i]", "6:9", "start it as a float"),
    ("t = a\n" + LOOP + "t = b", "6:9", "cannot depend on a loop"),
    ("x = a[0]\nwith layer('l'):\n    b[0] = x", "6:16", "belongs to another layer"),
    (LOOP + "b[i] = i / 2", "5:18", "`/` on two integers is ambiguous"),
    ("b[0] = a[0] & 1", "4:17", "this works on integers, not on float32"),
    ("b[0] = 1 // 0", "4:14", "divides by zero"),
    ("b[0] = 2 ** 70", "4:14", "more than 64 bits"),
    ("b[0] = 1x", "4:12", "not a number"),
    ("b[0] = a.strides", "4:14", "no attribute 'strides'"),
    ("b[0] = gamma(a[0])", "4:12", "no function 'gamma'"),
    ("b[0] = np.exp(a[0])", "4:12", "by their plain names"),
    ("b[0] = exp(1, 2)", "4:19", "one argument too many"),
    ("b[0] = call_extern('int32', 'f(); g')", "4:33", "not a name in C"),
    ("t = allocate((2,), 'float8')", "4:24", "no element type 'float8'"),
    ("t = allocate((2,), kind='int8')", "4:29", "no parameter 'kind'"),
    ("t = allocate(2)", "4:18", "one axis is written (8,)"),
    ("t = allocate((-2,))", "4:18", "negative"),
    ("t = allocate((int32(a[0]),))", "4:19", "must be known at compile time"),
    ("assert len(a) == 3, 'three, please'", "4:5", "this assertion fails: three, please"),
    (LOOP + "return b", "5:9", "`return` cannot depend on a loop"),
    ("while True:\n    pass", "4:5", "has no `while`"),
    ("for x in a:\n    pass", "4:14", "cannot loop over this"),
    ("for i in range(4)\n    pass", "4:22", "expected ':', not the end of the line"),
    ("for i in range(4):\npass", "4:22", "an indented block must follow"),
    ("if a[0]:\n    pass\n  pass", "6:7", "indentation matches no block"),
    ("b[0] = (1 +", "4:12", "never closed"),
    ("assert 1, 'open", "4:15", "never ends"),
    ("b[0] = \u201c1\u201d", "4:12", "typographic"),
    ("b[0] = f(a)[0]", "4:12", "calls are nested too deeply; the limit is 16"),
    ("x = 0.0\nfor i in vectorize(4):\n    x = max(x, a[i])", "5:14", "they all assign to 'x'"),
    ("x = 0.0\nfor i in parallel(4):\n    x += a[i]\n    b[i] = x", "5:14", "the running sum"),
    ("for i in parallel(4):\n    b[0] = a[i]", "4:14", "write the same elements of 'b'"),
    ("b[0] = 0\nfor i in vectorize(3):\n    b[i + 1] = b[i]", "5:14", "what another writes"),
    (
        "t = allocate((1,))\nfor n in repeat(2):\n    t[0] = 1\n    b[n] = t[0]",
        "4:9",
        "used only inside a repeat",
    ),
]


@pytest.mark.parametrize(("body", "place", "said"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_fault_is_named_with_its_place(body, place, said, tmp_path):
    message = refused(tmp_path, function(body))
    first, excerpt, caret, *_ = message.splitlines()
    assert first.startswith(f"{tmp_path}/model.py:{place}: error: ")
    assert said in message
    line, column = map(int, place.split(":"))
    assert excerpt == f"{line:5} | {function(body).splitlines()[line - 1]}"
    assert caret == f"      | {' ' * (column - 1)}^"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("print('hello')\n", "1:1: error: the file defines no function"),
        ("def f(a):\n    return a\n", "1:7: error: the parameter 'a' has no shape and type"),
        ("def f():\n    pass\n", "1:5: error: 'f' returns nothing"),
        ("N = 1\nN += 1\ndef f():\n    return N\n", "2:1: error: the script uses 'N'"),
        ("N = [1]\nN.append(2)\ndef f():\n    return len(N)\n", "2:1: error: the script uses 'N'"),
        ("N = N\ndef f():\n    return N\n", "1:5: error: 'N' is defined in terms of itself"),
        ("dfe f(a):\n    return a\n", "1:1: error: an indented block follows"),
    ],
)
def test_a_fault_outside_the_function_is_named(text, said, tmp_path):
    assert said in refused(tmp_path, text)


def test_a_shape_must_fit_its_annotation(tmp_path):
    text = function("b[0] = a[0, 0]", 'a: Tensor(("batch", 4), "int8")')
    assert "--dim batch=1" in refused(tmp_path, text)
    assert "the model takes int8[batch,4]" in refused(tmp_path, text, "--shape", "a=2x5")


NESTED = "".join(f"{' ' * depth}if a[0] > {depth}:\n" for depth in range(70))


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("b[0] = " + "(" * 100_000 + "1" + ")" * 100_000, 200),
        ("b[0] = " + "-" * 100_000 + "1", 200),
        ("b[0] = a[0]" + " + a[0]" * 100_000, 200),
        ("b[0] = a[0]" + " < a[0]" * 100_000, 200),
        (NESTED + " " * 70 + "pass", 64),
        ("if a[0] > 0:\n    pass\n" + "elif a[0] > 0:\n    pass\n" * 100, 64),
        ("for i in const_range(10 ** 12):\n    pass", 2_000_000),
        ("t = (1,)\nfor i in const_range(99):\n    t = t + t", 2_000_000),
        ("t = allocate((1,) + a.shape + (1, 1, 1, 1, 1, 1, 1))", 8),
    ],
    ids=range(9),
)
def test_a_script_past_a_limit_is_refused(body, limit, tmp_path):
    assert f"the limit is {limit}" in refused(tmp_path, function(body))


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("    ", "\t"),
        lambda text: text.replace(":\n", ":  # größer, 日本語 \u201cquoted\u201d\n\n"),
        lambda text: text.replace("\n", " \n").replace(" * int32", " \\\n  * int32").rstrip(),
    ],
    ids=["CRLF", "byte-order mark", "tabs", "comments", "spacing"],
)
def test_a_file_saved_otherwise_reads_the_same(resave, tmp_path):
    script = printed(INT8_MODEL, tmp_path)
    clean = script.read_text()
    script.write_bytes(resave(clean).encode())
    assert printed(script, tmp_path).read_text() == clean


def test_a_long_script_compiles(tmp_path):
    lines = "".join(f"x{i + 1} = x{i} * a[{i % 4}] + {i}.0\n" for i in range(20_000))
    text = function(f"x0 = a[0]\n{lines}b[0] = x20000")
    assert "x20000 = x19999 * a[3]" in printed(written(tmp_path, text), tmp_path).read_text()


@pytest.mark.parametrize("seed", sample(range(8), 4))
def test_a_slip_in_editing_is_compiled_or_refused(seed, tmp_path):
    script, chance = printed(INT8_MODEL, tmp_path), random.Random(seed)
    words = re.findall(r"\w+|\W", script.read_text())
    for _ in range(25):
        edited = list(words)
        edited[chance.randrange(len(words))] = chance.choice(["", *words])
        script.write_text("".join(edited))
        done = ingot("inspect", script, status=None)
        assert done.returncode in (0, 3), done.stderr
        assert done.returncode == 0 or re.match(r".*net\.py(:\d+:\d+)?: .*error: ", done.stderr)
