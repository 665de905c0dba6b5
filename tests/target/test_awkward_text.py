"""A model's names, and that of its file, stay text in every language that a target writes."""

import ast
import os
import re

import numpy as np
import pytest
from onnx import TensorProto, helper

from calyx_tools import calyx_program, simulator  # noqa: F401
from cuda_tools import TOOLKIT, build_object
from harness import assert_all_match, report_of, run_model
from onnx_models import oracle
from tiny_models import STRICT, call, save_model

# Python's protobuf takes only UTF-8, so the stray bytes go in after the model is saved.
PLACEHOLDER, STRAY = "<stray>", b"\xff\xc0\x80 \xed\xa0\x80"
NAMES = [
    *("*/ int x; /*", "*\\\n/", "/", "// }", "(* keep *)", "trailing\\", "??/", "??)"),
    *('"', "'", '"""', "%s%n%", "{0}", "$(x) `x`", "\n#error\n", "\r#error\r", "\f\v\x1b[2J"),
    *("`include x", "verilator lint_off X", "synthesis translate_off", "coding: utf-16"),
    *("int", "module", "lambda", "component", "main", "clk", "__debug__", "a__b", "9", " "),
    *("\u202e\u2028\u00e9", PLACEHOLDER, "long" * 5000, "long" * 5000 + "er"),
]
FILE = os.fsdecode(b"* ??( %s \"'\n#error\r`x \xff\\.onnx")
# As --name, these are keywords in one language or another, or our own. The last is the longest.
PREFIXES = ["int", "class", "import", "module", "component", "main", "ingot", "n" * 128]
INPUTS = list(np.random.default_rng(0).integers(0, 256, (len(NAMES), 1, 2), np.uint8))


def write_model(path, names):
    """Each name is that of an input and a layer, and ends those of its weights and its output."""
    constants = {"scale": np.float32(0.25), "zero": np.uint8(128), "none": np.int8(0)}
    nodes = []
    for i, name in enumerate(names):
        constants[f"w{name}"] = np.int8([[1, -2], [3, i - 20]])
        operands = [name, "scale", "zero", f"w{name}", "scale", "none", "scale", "zero"]
        nodes.append(helper.make_node("QLinearMatMul", operands, [f"y{name}"], name))
    outputs = [f"y{name}" for name in names]
    save_model(path, nodes, dict.fromkeys(names, (1, 2)), outputs, constants, TensorProto.UINT8)
    path.write_bytes(path.read_bytes().replace(PLACEHOLDER.encode(), STRAY))
    return path


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("awkward") / FILE, NAMES)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    names = [f"x{i}" for i in range(len(NAMES))]
    return write_model(tmp_path_factory.mktemp("plain") / "plain.onnx", names)


def write_code(model, folder, target, prefix=None):
    naming = ("--name", prefix) if prefix else ()
    return report_of("compile", model, "--target", target, *naming, "-o", folder)


def parse_c(folder, report):
    compiler = "arm-none-eabi-gcc" if "cortex" in report["target"] else "cc"
    flags = [*STRICT, *report["cflags"], "-trigraphs", "-fsyntax-only"]
    call(compiler, *flags, f"{report['name']}.c", cwd=folder)


def parse_rtl(folder, report):
    parse_c(folder, report)
    sources = [name for name in report["files"] if name.endswith(".sv")]
    top = f"{report['name']}_testbench"
    call("iverilog", "-g2012", "-t", "null", "-s", top, *sources, cwd=folder)


def parse_python(folder, report):
    path = folder / f"{report['name']}.py"
    compile(path.read_bytes(), path.name, "exec")


def parse_calyx(folder, report):
    options = ("-b", "verilog", "--disable-verify", "--log", "error", "-d", "well-formed")
    (folder / "design.sv").write_text(
        call(calyx_program(), f"{report['name']}.futil", *options, cwd=folder)
    )
    call("iverilog", "-g2012", "-t", "null", "design.sv", cwd=folder)


PARSERS = {"c": parse_c, "cortex-m4": parse_c, "rtl": parse_rtl, "script": parse_python}


@pytest.mark.parametrize("target", PARSERS)
def test_the_code_parses(awkward, target, tmp_path):
    PARSERS[target](tmp_path, write_code(awkward, tmp_path, target))


@pytest.mark.usefixtures("simulator")
def test_the_calyx_program_and_its_verilog_parse(awkward, tmp_path):
    parse_calyx(tmp_path, write_code(awkward, tmp_path, "calyx", "component"))


@pytest.mark.parametrize("prefix", PREFIXES, ids=lambda prefix: prefix[:9])
def test_any_word_serves_as_a_name(prefix, tmp_path):
    model = write_model(tmp_path / "model.onnx", [prefix])
    for target in ("rtl", "script"):
        PARSERS[target](tmp_path / target, write_code(model, tmp_path / target, target, prefix))


NAMED = re.compile(
    r"\b[a-z][a-z0-9_]*_((?:layer|constant|weights|bias|scales|result|scratch)_\d+)\b"
)


@pytest.mark.parametrize(("target", "source"), [("c", "net.c"), ("cuda-sm80", "net.cu")])
def test_names_reach_only_comments_and_stems(awkward, plain, target, source, tmp_path):
    def preprocessed(model):
        write_code(model, tmp_path, target, "net")
        flags = ("-x", "c++", "-trigraphs", "-Wall", "-Werror", "-isystem", TOOLKIT / "include")
        text = call("c++", "-E", "-P", "-dD", *flags, source, cwd=tmp_path)
        return NAMED.sub(r"\1", text).split()

    assert preprocessed(awkward) == preprocessed(plain)


def test_a_script_keeps_every_name_as_a_string(awkward, tmp_path):
    write_code(awkward, tmp_path, "script", "net")
    tree = ast.parse((tmp_path / "net.py").read_bytes())
    layers = [node.items[0].context_expr for node in ast.walk(tree) if isinstance(node, ast.With)]
    names = [name.replace(PLACEHOLDER, os.fsdecode(STRAY)) for name in NAMES]
    assert [layer.args[0].value for layer in layers] == names


def test_a_listing_keeps_each_name_on_its_line(awkward, plain, tmp_path):
    def instructions(model):
        write_code(model, tmp_path, "rtl", "net")
        lines = (tmp_path / "net_program.txt").read_bytes().splitlines()
        return [line for line in lines if not line.startswith(b"#")]

    assert instructions(awkward) == instructions(plain)


@pytest.mark.slow
def test_nvcc_takes_the_code(awkward, tmp_path):
    assert build_object(tmp_path, write_code(awkward, tmp_path, "cuda-sm80", "class")).exists()


def check_answers(awkward, plain, target):
    result = run_model(awkward, INPUTS, "--target", target, dump_tensors=True)
    assert_all_match(result.outputs, oracle(plain, INPUTS))


@pytest.mark.parametrize("target", ["c", "script"])
def test_the_answers_are_right(awkward, plain, target):
    check_answers(awkward, plain, target)


@pytest.mark.slow
@pytest.mark.usefixtures("simulator")
def test_a_simulation_finds_every_memory(awkward, plain):
    check_answers(awkward, plain, "calyx")
