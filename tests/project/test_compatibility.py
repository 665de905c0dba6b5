"""What docs/stability.md promises. The files in tests/interface only grow: never change a line."""

import dataclasses
import inspect
import re
from functools import partial

import numpy as np
import pytest

import harness
import ingot
import ingot.backend
import onnx_models
from classical_models import FEATURES, linear, model_of
from harness import DIGITS, ROOT, report_of
from tflite_builder import with_signatures
from tiny_models import (
    FLOAT_MODEL,
    INT8_CASE,
    INT8_INPUT,
    INT8_MODEL,
    STRICT,
    call,
    compiled,
    identity_model,
    saved,
)
from toolchains import with_processor_share

PINNED = ROOT / "tests/interface"


def require_pinned(file, facts):
    """A line is a subject, a colon, and words. Each pair of subject and word is one fact."""
    lines = (line.partition(":") for line in (PINNED / file).read_text().splitlines())
    pinned = {(subject, word) for subject, _, words in lines for word in words.split()}
    assert sorted(pinned - set(facts)) == [], "users rely on these, so they must stay"
    assert sorted(set(facts) - pinned) == [], f"these are new: add them to {PINNED / file}"


def command_facts():
    for command in re.findall(r"^  (\w+)  ", harness.ingot("--help").stdout, re.M):
        text = harness.ingot(command, "--help").stdout
        for letter, flag, value in re.findall(r"^  (?:(-\w),|   ) (--[a-z-]+)( \S)?", text, re.M):
            for name in filter(None, (letter, flag)):
                yield f"{name} VALUE" if value else name, command
    for target in report_of("targets")["targets"]:
        yield "targets", target["name"]


def test_the_command_line():
    require_pinned("commands.txt", list(command_facts()))


def parameters(function):
    """Each as POSITION/NAME, without whichever a caller cannot use, and with ? if optional."""
    yield "()"
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield "*" if each.kind == each.VAR_POSITIONAL else "**"
        elif each.name != "self":
            place = "" if each.kind == each.KEYWORD_ONLY else position
            name = "" if each.kind == each.POSITIONAL_ONLY else each.name
            yield f"{place}/{name}{'' if each.default is each.empty else '?'}"


def class_facts(name, kind, instance):
    for base in kind.__mro__[1:-1]:
        yield name, f"<{base.__name__}"
    fields = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("ingot")]
    members = {member: value for base in ours for member, value in vars(base).items()}
    for member in {*members, *fields, *getattr(instance, "__dict__", ())}:
        if inspect.isfunction(members.get(member)) and not re.match("_(?!_call__)", member):
            yield from ((f"{name}.{member}", word) for word in parameters(getattr(kind, member)))
        elif not member.startswith("_"):
            yield name, member


def python_facts():
    model = ingot.compile(INT8_MODEL)
    for name in ingot.__all__:
        value = getattr(ingot, name)
        if inspect.isclass(value):
            yield from class_facts(name, value, model if value is ingot.Model else None)
        else:
            yield from ((name, word) for word in parameters(value))
    for name in ("is_compatible", "prepare", "run_model", "run_node", "supports_device"):
        yield from ((f"backend.{name}", word) for word in parameters(getattr(ingot.backend, name)))


def test_the_python_package():
    require_pinned("python.txt", list(python_facts()))


def fields(value, path):
    """Each field as its object's path, and NAME=TYPE."""
    for item in value if isinstance(value, list) else ():
        yield from fields(item, f"{path}[]")
    for name, item in value.items() if isinstance(value, dict) else ():
        yield path, f"{name}={type(item).__name__}"
        yield from fields(item, "report" if name == "report" else f"{path}.{name}")


def report_facts(folder):
    data = ("--data", DIGITS / "test_x.npy", "--labels", DIGITS / "test_y.npy", "--target", "c")
    int8 = partial(report_of, "inspect", INT8_MODEL, "--target")
    ingot.make_case(FLOAT_MODEL, folder / "case")
    scored = (
        "--data",
        saved(folder / "x.npy", np.float32([[0.5]])),
        "--labels",
        saved(folder / "y.npy", [0]),
    )
    scored += ("--threshold", 1)
    varying = (identity_model(folder / "open.onnx", ("n", 1)), "--dim", "n=1..4", "--target", "c")
    text = "cache (float[n] x, float[seen] past) => (float y, float all) {"
    text += " all = Concat<axis=0>(past, x) y = Neg(all) }"
    cache = (onnx_models.saved(onnx_models.parse(text), folder), "--state", "past=all")
    text = "two (float[1,256] x) => (float y) { h = MatMul(x, a) [last] y = MatMul(h, b) }"
    weights = {"a": onnx_models.floats(256, 40), "b": onnx_models.floats(40, 32)}
    layered = onnx_models.saved(onnx_models.parse(text, **weights), folder, "two.onnx")
    saved(folder / "rows.npy", onnx_models.floats(2, 256))
    compress = ("--compress", "int4", "--keep-float", "last")
    classifier = model_of([linear(["no", "yes"], 2)], {"x": onnx_models.floats(1, FEATURES)})
    reports = [
        report_of("inspect", onnx_models.saved(classifier, folder, "named.onnx"), "--dim", "*=1"),
        report_of("inspect", *cache, "--dim", "*=0..8"),
        report_of("profile", *varying, "-i", folder / "x.npy", "--then", "-i", folder / "x.npy"),
        *map(int8, ("rtl", "calyx", "script")),
        int8("cortex-m4", "--ram", "1K"),
        int8("c", "--weights", "runtime"),
        report_of("inspect", with_signatures(folder, infer="NEG", save="FlexSave")),
        report_of("inspect", FLOAT_MODEL, "--target", "cuda-sm80"),
        compiled(INT8_MODEL, folder / "code", "digits", "--package", "cmake"),
        report_of(
            "profile", INT8_MODEL, "--target", "c", "-i", INT8_INPUT, env=with_processor_share(0.5)
        ),
        report_of("profile", INT8_MODEL, "--target", "cortex-m4"),
        report_of("eval", FLOAT_MODEL, *data, "--quantize", DIGITS / "calibration.npy"),
        report_of("inspect", layered, *compress, "--calibrate", folder / "rows.npy"),
        report_of("eval", identity_model(folder / "score.onnx", (1, 1)), *scored),
        report_of("train", FLOAT_MODEL, *data, "--train", "last", "--epochs", 1, "-o", folder),
    ]
    for report in reports:
        yield from fields(report, "report")
    cases = (INT8_CASE, folder / "case", folder / "absent")
    yield from fields(report_of("verify", *cases, "--target", "c", status=3), "verify")
    yield from fields(report_of("targets", env={"FIRMWARE_CC": "absent"}), "targets")


def test_the_report(tmp_path):
    require_pinned("report.txt", list(report_facts(tmp_path)))


def test_the_header():
    call("cc", "-std=c11", *STRICT, "-fsyntax-only", "-I", ROOT / "include", PINNED / "library.c")
    functions = partial(re.findall, r"\bingot_\w+(?=\()")
    declared = functions((ROOT / "include/ingot.h").read_text())
    assert sorted(functions((PINNED / "library.c").read_text())) == sorted(declared)


@pytest.mark.parametrize("target", ["c", "x86-avx2", "cortex-m4"])
def test_the_generated_api(tmp_path, target):
    compiled(INT8_MODEL, tmp_path, "plain", "--target", target, "--self-test")
    compiled(FLOAT_MODEL, tmp_path, "learner", "--target", target, "--train", "last")
    compiled(
        INT8_MODEL, tmp_path, "passed", "--target", target, "--self-test", "--weights", "runtime"
    )
    headers = "".join(path.read_text() for path in tmp_path.glob("*.h"))
    names = partial(re.findall, r"\b(?:plain|learner|passed)_\w+(?=\()")
    assert set(names((PINNED / "generated.c").read_text())) == set(names(headers))
    call("cc", "-std=c11", *STRICT, "-fsyntax-only", "-I", tmp_path, PINNED / "generated.c")
