"""The forms that Relay text comes in, and the messages for what is wrong with it."""

import os
import random
import re
import resource

import numpy as np
import pytest

from harness import DIGITS, SAMPLED, assert_all_match, ingot, refusal, report_of, run_model
from relay_models import (
    RECORDED,
    metadata,
    params_bytes,
    run_text,
    seeded,
    tensor_bytes,
    write_dump,
)

X = seeded(4)
T = "Tensor[(4), float32]"
TWOS = np.full(4, 2, np.float32)
PRELUDE = """type List[A] { Cons(A, List[A]), Nil, }
def @hd[A](%xs: List[A]) -> A { match? (%xs) { Cons(%x: A /* } */, _) => { %x }, } }"""

# Each is relu(x) * 2 - x.
FORMS = {
    "graph": f"""#[version = "0.0.5"]
def @main(%x: {T} /* ty={T} span=a/b;c:0:0 */) -> {T} {{
  %0 = nn.relu(%x) /* ty={T} */;
  %1 = multiply(%0, 2f /* ty=float32 */);
  subtract(%1, %x)
}}""",
    "let": f"v0.0.4\nfn (%x: {T}) {{ let %y: {T} = nn.relu(%x); let %y = %y * 2f; %y - %x }}",
    "mixed": f"def @only(%x:{T}){{let%y=nn.relu(%x);%0=(let %y=%y*2f;%y);%0-%x}}",
    "bare": f"free_var %x: {T};\n%0 = nn.relu(%x);\nsubtract(%0 * 2f, %x)",
    "comments": f"// a\n/* b /* nested */ ü */ fn (%x: {T}) {{ nn.relu(%x)/**/ * 2f// c\n - %x }}",
    "definitions": f"""{PRELUDE}
def @main(%x: {T}, hash="a)b", executor=meta[Executor][0]) {{ @second(%x) - %x }}
def @second(%x: {T}, Primitive=1) -> {T} {{ @first(%x).0 * 2f }}
def @first(%x {{virtual_device=VirtualDevice(device_type=1)}}: {T}) {{ (nn.relu(%x),) }}""",
    "closures": f"""fn (%x: {T}) {{
  let %scale = fn (%by: float32) {{ fn (%v) {{ %v * %by }} }};
  %0 = fn (%f: fn ({T}) -> {T}, %p0: {T}, Primitive=1) {{ %f(nn.relu(%p0)) - %x }};
  %0(%scale(2f), %x)
}}""",
    "names": f"""fn (%in/a:0: {T}) {{
  let %onnx::r = ((nn.relu(%in/a:0), 1), 3);
  let %onnx::r.1:float32 = 2f;
  let %größe-1 = %onnx::r.0.0*%onnx::r.1;
  %größe-1-%in/a:0
}}""",
    "known branch": f"fn (%x: {T}) {{ if (1 > 2) {{ %x }} else {{ nn.relu(%x) * 2f - %x }} }}",
}


def test_the_graph_form_runs(tmp_path):
    result = run_model(write_dump(tmp_path, FORMS["graph"]), [X])
    assert_all_match(result.outputs, [np.maximum(X, 0) * 2 - X])


def generated(folder, text):
    """The C for a model, without comments, which hold its names."""
    ingot("compile", write_dump(folder, text), "-o", folder / "out", "--target", "c")
    code = re.sub(r"/\*.*?\*/", "", (folder / "out/model.c").read_text(), flags=re.DOTALL)
    return re.sub(r"\w*layer\w*", "layer", code)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_code(tmp_path, form):
    assert generated(tmp_path, FORMS[form]) == generated(tmp_path, FORMS["graph"])


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("  ", "\t"),
        lambda text: "// résumé, 模型\n" + text.replace("ty=", "тип="),
    ],
    ids=["crlf", "cr", "bom", "tabs", "comments"],
)
def test_saved_forms_read_like_clean_ones(tmp_path, change):
    text = (RECORDED / "network.relay").read_text()
    assert generated(tmp_path, change(text)) == generated(tmp_path, text)


def test_text_is_known_by_its_start_whatever_its_name(tmp_path):
    path = write_dump(tmp_path, "\ufeff\n" + FORMS["graph"]).rename(tmp_path / "dump.txt")
    assert report_of("inspect", path)["inputs"][0]["name"] == "x"


def test_the_old_header_has_its_own_metadata_marker(tmp_path):
    text = f"v0.0.4\nfn (%x: {T}) {{ %x * meta[relay.Constant][0] }}\nMETADATA:\n"
    model = write_dump(tmp_path, text + metadata(tensor_bytes(TWOS)))
    assert_all_match(run_model(model, [X]).outputs, [X * 2])


def test_scalars_infixes_and_branches(tmp_path):
    body = """(1 + 2 * 3 - 8 / 2 - -1, 7i16, 3000000000, -9223372036854775808i64, 1.5f16, 0.1f64,
               1e-05f, -inff, True, -%x / 2f <= %x, 1 != 2 == True,
               if (sum(%x) > 9f) { (%x, 1) }
               else if (max(%x) >= -9f) { (-%x, 2) } else { (%x, 3) })"""
    scalars = [np.int32(4), np.int16(7), np.int64(3 * 10**9), np.int64(-(2**63)), np.float16(1.5)]
    scalars += [np.float64(0.1), np.float32(1e-5), np.float32(-np.inf), True]
    assert_all_match(run_text(tmp_path, body, x=X), [*scalars, -X / 2 <= X, True, -X, np.int32(2)])


def test_ports_and_tensors_keep_their_names(tmp_path):
    text = f"""fn (%state: ({T}, {T})) {{
        let %a/b = nn.softmax(%state.0); let %last = %a/b + %state.1; (%last, sum(%a/b)) }}"""
    result = run_model(write_dump(tmp_path, text), [X, TWOS], dump_tensors=True)
    assert [port["name"] for port in result.report["inputs"]] == ["state.0", "state.1"]
    assert [port["name"] for port in result.report["outputs"]] == ["last", "output.1"]
    assert_all_match([result.tensors["a/b"]], [np.exp(X) / np.exp(X).sum()])


def test_open_sizes_and_missing_types_come_from_options(tmp_path):
    model = write_dump(tmp_path, "fn (%x: Tensor[(?, 4), int8], %w, %y) { nn.dense(%x, %w) + %y }")
    (tmp_path / "w.params").write_bytes(params_bytes({"w": seeded((3, 4), np.int8), "unused": X}))
    params = ("--params", tmp_path / "w.params")
    assert "--shape x=1x4" in refusal(model, *params)
    assert "cannot vary" in refusal(model, *params, "--shape", "x=1..4x4", "--shape", "y=3:int8")
    report = report_of("inspect", model, *params, "--shape", "x=2x4", "--shape", "y=3:int8")
    assert report["outputs"][0]["shape"] == [2, 3]


def test_an_error_has_file_line_column_and_caret(tmp_path):
    model = write_dump(tmp_path, f"\ufefffn (%x: {T}) {{\r\n\t/* é */ nn.relu(%x, alpha=1)\r\n}}")
    assert refusal(model).splitlines() == [
        f"{model}:2:22: error: nn.relu has no attribute 'alpha'",
        "    2 |  /* é */ nn.relu(%x, alpha=1)",
        "      |                      ^",
        "  help: it has none",
    ]


def test_a_long_line_is_cut_around_the_caret(tmp_path):
    model = write_dump(tmp_path, f"fn (%x: {T}) {{ {'1f + ' * 99} %y {'+ 1f' * 99} }}")
    _, excerpt, caret = refusal(model).splitlines()
    assert len(excerpt) < 140
    assert excerpt[caret.index("^") :].startswith("%y")


IMAGE = "reshape(%x, newshape=[1, 1, 2, 2])"


# The caret belongs where the $ is.
@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("add(%x, $%y)", "there is no variable '%y'"),
        ("%0 = (let %y = %x; %y); $%y", "there is no variable '%y'"),
        ("let %y = %x $%y", "expected ';'"),
        ("add(%x $%x)", "expected ',' or ')'"),
        ("add($x, %x)", "a variable starts with %"),
        ("%x $/* open", "never closed"),
        ('cast(%x, dtype=$"int8)', "never closed"),
        ("%x + $1.5i32", "this is no number"),
        ("%x + $300i8", "does not fit int8"),
        ("%x + $99999999999999999999", "does not fit int64"),
        ("%x + $1", "is int32[], but should be of type float32"),
        ("$add(%x)", "add takes 2 operands, not 1"),
        ('$add(%x, zeros(shape=[3], dtype="float32"))', "broadcast"),
        ("nn.relu($nn.dropout(%x))", "take its first field with .0"),
        ("concatenate($%x)", "a tuple of tensors"),
        ("(%x, %x)$.2", "a tuple of 2 has no field 2"),
        ("let %y: $Tensor[(5), float32] = %x; %y", "the value is float32[4]"),
        ("let %y: Tensor[(4), $float8] = %x; %y", "'float8' is not supported"),
        ("let %y: Tensor[(1, 1, 1, 1, 1, 1, 1, 1, $4), float32] = %x; %y", "the limit is 8"),
        ("nn.softmax(%x, $axes=0)", "no attribute 'axes'\n"),
        ("nn.softmax(%x, axis=0, $axis=0)", "given twice"),
        ("nn.softmax(%x, axis=$1)", "an axis of a tensor of rank 1"),
        ('nn.softmax(%x, axis=$"0")', "expected an integer"),
        ("$clip(%x, a_min=0)", "needs the attribute 'a_max'"),
        ("reshape(%x, newshape=$[3, -1])", "a shape for float32[4]"),
        (f"nn.conv2d({IMAGE}, {IMAGE}, channels=$2)", "1, as the weights have"),
        (f"nn.conv2d({IMAGE}, {IMAGE}, padding=$[1, 1, 1])", "a list of 1, 2 or 4"),
        (f'nn.conv2d({IMAGE}, {IMAGE}, data_layout=$"NCHW8c")', "blocked layouts"),
        ('$qnn.requantize(1, sum(%x), 0, 1f, 0, out_dtype="int8")', "scales must be constants"),
        ("%x * $meta[relay.Constant][0]", "the metadata section was left out"),
        ("cumsum(%x, $meta[relay.attrs.ScanopAttrs][0])", "show_meta_data=False"),
        ("$@other(%x)", "there is no function '@other'"),
        ("$%x(%x)", "cannot be called"),
        ("$@main(%x, %x)", "takes 1 argument, not 2"),
        ("$@main(%x)", "the limit is 16"),
        ("let %f = fn (%y) { $%f(%y) }; %f(%x)", "the limit is 16"),
        ("if ($%x) { 1 } else { 2 }", "must be one bool"),
        ("$match (%x) { _ => 1 }", "not supported"),
        ("$vision.nms(topk(%x, k=2),\n argwhere(%x))", "nor is 'argwhere', on line 3"),
        pytest.param("(" * 256 + "$" + "(" * 100000, "the limit is 256", id="parentheses"),
        pytest.param("-" * 256 + "$" + "-" * 100000, "the limit is 256", id="negations"),
        pytest.param("(%x)" + ".0" * 257 + "$" + ".0" * 100000, "the limit is 256", id="fields"),
        pytest.param("sum(%x, axis=" + "[" * 256 + "$" + "[" * 100000, "limit is 256", id="lists"),
        pytest.param("let %y: " + "(" * 257 + "$" + "(" * 100000, "limit is 256", id="types"),
        pytest.param("$" + "(" * 17 + "%x" + ",)" * 17, "16 levels", id="tuples"),
        pytest.param("$%" + "a." * 100000, "the limit is 1024", id="name"),
    ],
)
def test_a_fault_is_pointed_at(tmp_path, body, said):
    model = write_dump(tmp_path, f"def @main(%x: {T}) {{\n{body.replace('$', '')}\n}}")
    message = refusal(model)
    assert message.startswith(f"{model}:2:{body.index('$') + 1}: error: ")
    assert said in message


WEIGHTED = f"fn (%x: {T}) {{ %x * meta[relay.Constant][0] }}\n#[metadata]\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("v0.0.1\nfn () { 1 }", "1:1: error: version 0.0.1"),
        (f"def @main(%x: {T}) {{\n  %x\n\n", "2:5: error: expected '}', but the file ends"),
        ("def @a() { 1 }\ndef @b() { 2 }", "no function is called @main"),
        ("def @main() { 1 }\ndef @main() { 2 }", "already defined, on line 1"),
        (f"fn (%x: {T}, %x: {T}) {{ %x }}", "already a parameter"),
        ("fn () { () }", "returns no tensor"),
        ("fn () { fn () { 1 } }", "returns a function"),
        ("fn () { 1 } }", "1:13: error: expected a definition"),
        ("fn () { 1\0 }", "1:10: error: this is not text"),
        (FORMS["graph"].encode("utf-16"), "save it as UTF-8"),
        (WEIGHTED + metadata(tensor_bytes(X))[:-30], "the metadata section is damaged"),
        (WEIGHTED + metadata(), "1:38: error: the metadata section has no constant 0"),
        (WEIGHTED + metadata(tensor_bytes(X)[:-1]), "1:38: error: this constant is damaged"),
        (WEIGHTED + metadata(bytes(64)), "this constant is damaged"),
        (params_bytes({"x": X}), "after --params"),
    ],
    ids=range(15),
)
def test_a_faulty_file_is_refused(tmp_path, text, said):
    assert said in refusal(write_dump(tmp_path, text))


def test_calls_that_multiply_are_refused(tmp_path):
    calls = [f"def @f{i}(%x) {{ {f'@f{i + 1}(' * 9}%x{')' * 9} }}" for i in range(14)]
    text = "\n".join([*calls, "def @f14(%x) { %x }", f"def @main(%x: {T}) {{ @f0(%x) }}"])
    assert "the model is too large" in refusal(write_dump(tmp_path, text))


@pytest.mark.parametrize(
    ("contents", "said"),
    [
        (b"", "w.params: error: this is not a file of Relay parameters"),
        (params_bytes({"w": X})[:-1], "w.params: error: the file is damaged"),
        (params_bytes({"p0": X}), "is named after a parameter"),
        (params_bytes({"w": X[:3]}), "1:35: error: the value is float32[3]"),
    ],
    ids=["empty", "cut", "renamed", "shape"],
)
def test_faulty_params_are_refused(tmp_path, contents, said):
    (tmp_path / "w.params").write_bytes(contents)
    model = write_dump(tmp_path, f"fn (%x: {T}, %w: {T}) {{ %x * %w }}")
    assert said in refusal(model, "--params", tmp_path / "w.params")


def test_params_is_only_for_relay():
    options = ("--params", RECORDED / "parameters.params")
    assert "is for Relay" in refusal(DIGITS / "int8/model.tflite", *options, status=2)


def test_a_dump_of_100000_lines_is_read_in_a_second_of_processor_time(tmp_path):
    """The fault on the last line is found only after all the others are parsed and typed."""
    steps = ("nn.relu(%{})", "add(%{}, %x)", "multiply(%{}, 0.5f)", "nn.softmax(%{}, axis=0)")
    lines = [f"  %{i + 1} = {steps[i % 4].format(i)} /* ty={T} */;" for i in range(100000)]
    model = write_dump(tmp_path, "\n".join([f"fn (%x: {T}) {{ %0 = %x;", *lines, "%100000.0 }"]))
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    assert ":100002:8: error: float32[4] has no field 0" in refusal(model)
    spent = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    assert spent < (10 if "ASAN_OPTIONS" in os.environ else 1)


NUMBERS = ["0", "-1", "-2", "-4", "3", "9", "99", "2147483647", "-9223372036854775808", "None"]
NUMBERS += ["nanf", "0f", "-1f", "[]", "[0]", '""', "%x0", "%x1", "()"]


@pytest.mark.parametrize("count", [15, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("model", sorted(RECORDED.glob("*.relay")), ids=lambda path: path.stem)
def test_changed_words_never_crash(tmp_path, model, count):
    text, marker, rest = model.read_text().partition("#[metadata]")
    words = list(re.finditer(r'(?<=[ (\[=])(-?\d[\w.+-]*|%\w+|"\w+"|\[[^][]*])(?=[,)\]])', text))
    choices = random.Random(count)
    for word in choices.choices(words, k=count // 3 if SAMPLED else count):
        changed = text[: word.start()] + choices.choice(NUMBERS) + text[word.end() :]
        done = ingot("inspect", write_dump(tmp_path, changed + marker + rest), status=None)
        assert done.returncode in (0, 3), (changed, done.stderr)
