"""Colour, progress and names, on a terminal and off it."""

import contextlib
import os
import pty
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from onnx import helper

from harness import DIGITS, INGOT, ingot
from tiny_models import FLOAT_CASE, FLOAT_MODEL, call, random_floats, save_model

COLOUR = re.compile(r"\x1b\[[\d;]*m")
CALIBRATING = ("inspect", FLOAT_MODEL, "--quantize", DIGITS / "calibration.npy")


def on_terminal(*words, stream="both", **variables):
    """What a terminal is sent when it is standard output, standard error or both."""
    screen, terminal = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    process = subprocess.Popen(
        [INGOT, *words],
        stdout=subprocess.DEVNULL if stream == "stderr" else terminal,
        stderr=subprocess.DEVNULL if stream == "stdout" else terminal,
        env=environment | {"TERM": "xterm"} | variables,
    )
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # how Linux says that the other end has closed
        while more := os.read(screen, 65536):
            shown += more
    os.close(screen)
    process.wait()
    return shown.decode().replace("\r\n", "\n")


@pytest.mark.parametrize(
    ("words", "coloured"),
    [
        (["compile", "--help"], "\x1b[1mExample:"),
        (["complie"], "\x1b[1;31merror:"),
        (["inspect", FLOAT_MODEL, "--target", "cortex-n4"], "\x1b[36mhelp:"),
        (["inspect", FLOAT_MODEL, "--target", "script"], "\x1b[33mloops:convolution"),
        (["verify", FLOAT_CASE, "--target", "c"], "\x1b[32mok"),
        (["verify", "nowhere"], "\x1b[1;31mFAIL"),
    ],
)
def test_colour_is_all_that_a_terminal_adds(words, coloured):
    piped = subprocess.run(
        [INGOT, *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    ).stdout
    assert "\x1b" not in piped
    shown = on_terminal(*words, NO_COLOR="")
    assert coloured in shown
    assert COLOUR.sub("", shown) == piped
    assert on_terminal(*words, NO_COLOR="1") == on_terminal(*words, TERM="dumb") == piped


def test_json_has_no_colour():
    assert (
        on_terminal("inspect", FLOAT_MODEL, "--json")
        == ingot("inspect", FLOAT_MODEL, "--json").stdout
    )


def test_progress_needs_a_terminal_on_standard_error():
    assert "calibrating [" in on_terminal(*CALIBRATING, stream="stderr")
    assert "calibrating" not in on_terminal(*CALIBRATING, stream="stdout")
    assert on_terminal(*CALIBRATING, stream="stderr", NO_COLOR="1") == ""
    assert ingot(*CALIBRATING).stderr == ""


@pytest.fixture
def awkward_model(tmp_path):
    names = ["\x1b]0;x\x07", '"];a->b;//\\', "\\N\\l&lt;<b>{|}", "%s\u009b2J\r", "BYTES模型"]
    nodes = [
        helper.make_node("MatMul", [names[i], "w"], [names[i + 1]], names[i]) for i in range(4)
    ]
    weights = {"w": random_floats(4, 4)}
    model = save_model(tmp_path / "m.onnx", nodes, {names[0]: (1, 4)}, names[-1:], weights)
    model.write_bytes(model.read_bytes().replace(b"BYTES", b"\x9b\xff\xc0ab"))
    return model, {"\\x1b]0;x\\x07", *names[1:3], "%s\\xc2\\x9b2J\\x0d", "\\x9b\\xff\\xc0ab模型"}


def test_names_cannot_steer_the_terminal(awkward_model, tmp_path):
    model, names = awkward_model
    for command in ("inspect", "dump"):
        shown = on_terminal(command, model, NO_COLOR="1")
        assert shown.replace("\n", "").isprintable()
        assert all(name in shown for name in names)
    for word, escaped in (("é\x1b\u009b", "é\\x1b\\xc2\\x9b"), ("\udc9bx", "\\x9bx")):
        shutil.copy(model, tmp_path / word)
        for words in ([word], ["verify", word], ["inspect", tmp_path / word, "--ram", "1"]):
            shown = on_terminal(*words, NO_COLOR="1")
            assert shown.replace("\n", "").isprintable()
            assert escaped in shown


@pytest.mark.parametrize("target", ["c", "cuda-sm80"])
def test_names_stay_text_for_graphviz(target, awkward_model, tmp_path):
    model, names = awkward_model
    graph = tmp_path / "m.dot"
    graph.write_text(ingot("dump", model, "--ir", "dot", "--target", target).stdout)
    picture = ElementTree.fromstring(call("dot", "-Tsvg", graph))
    assert {text.text for text in picture.iterfind(".//{*}text")} >= names
