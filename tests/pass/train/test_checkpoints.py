"""Checkpoints as users' data, and what `train` says about bad input."""

import struct
import zlib

import numpy as np
import pytest

from harness import DIGITS, ROOT, ingot, refusal, run_model
from layer_graph import LayerGraph
from training import accuracy, data_options, train

INT8, FLOAT = DIGITS / "int8" / "model.tflite", DIGITS / "float" / "model.onnx"
STORED = ROOT / "tests/stored/checkpoints"
QUICK = ("--target", "c", "--epochs", 1)


def swapped(count=360):
    samples, labels = np.load(DIGITS / "test_x.npy"), np.load(DIGITS / "test_y.npy")
    return samples[:count].transpose(0, 2, 1, 3).copy(), labels[:count]


@pytest.mark.parametrize(
    ("model", "name", "target"),
    [(INT8, "int8", "native"), (INT8, "int8", "cortex-m4"), (FLOAT, "float", "c")],
)
def test_version_1_still_opens(model, name, target, tmp_path):
    """Trained on digits with rows and columns swapped, which the models alone get 9% of."""
    options = ("--checkpoint", STORED / f"digits_{name}_v1.checkpoint", "--target", target)
    assert accuracy(model, *swapped(), tmp_path, *options) >= 0.93


@pytest.mark.parametrize("name", ["float", "quantized"])
def test_version_1_with_a_model_that_we_quantise(name, tmp_path):
    """A float checkpoint is loaded before quantising; the other was trained after it."""
    options = ("--checkpoint", STORED / f"digits_{name}_v1.checkpoint", "--target", "c")
    assert (
        accuracy(FLOAT, *swapped(), tmp_path, *options, "--quantize", DIGITS / "calibration.npy")
        >= 0.93
    )


def test_trained_weights_give_the_same_integers_as_state_and_as_constants():
    image, options = (
        [DIGITS / "int8/input_0.npy"],
        ("--checkpoint", STORED / "digits_int8_v1.checkpoint"),
    )
    constant = run_model(INT8, image, *options, dump_tensors=True)
    for more in (("--train", "all"), ("--train", "bias", "--target", "cortex-m55")):
        assert np.array_equal(
            run_model(INT8, image, *options, *more).outputs[0], constant.outputs[0]
        )


def test_a_narrower_scheme_keeps_what_an_earlier_one_learned(tmp_path):
    options = ("--checkpoint", STORED / "digits_int8_v1.checkpoint", "--train", "last", *QUICK)
    _, checkpoint = train(INT8, *swapped(8), tmp_path, *options, "--rate", 1e-4)
    assert checkpoint.stat().st_size == (STORED / "digits_int8_v1.checkpoint").stat().st_size
    assert accuracy(INT8, *swapped(), tmp_path, "--checkpoint", checkpoint) >= 0.93


def test_equal_runs_give_equal_checkpoints(tmp_path):
    files = [train(INT8, *swapped(8), tmp_path / name, *QUICK)[1] for name in "ab"]
    assert files[0].read_bytes() == files[1].read_bytes()


def sealed(data):
    return data[:-4] + struct.pack("<I", zlib.crc32(data[:-4]))


def with_word(data, offset, word):
    return sealed(data[:offset] + struct.pack("<I", word) + data[offset + 4 :])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not an Ingot checkpoint"),
        (lambda data: data[:12], "cut short"),
        (lambda data: data[:-100], "checksum is wrong"),
        (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "checksum is wrong"),
        (lambda data: with_word(data, 8, 2), "has format 2"),
        (lambda data: with_word(data, 12, 2**32 - 1), "do not fill it"),
        (lambda data: with_word(data, 16, 0), "belongs to another model"),
        (lambda data: with_word(data, 48 + 8, 0), "other weights"),
        (lambda data: with_word(data, 48 + 16, 9), "wrong size"),
        (lambda data: sealed(data + b"more"), "do not fill it"),
    ],
)
def test_a_damaged_checkpoint_is_named(damage, message, tmp_path):
    path = tmp_path / "bad.checkpoint"
    path.write_bytes(damage((STORED / "digits_int8_v1.checkpoint").read_bytes()))
    said = refusal(INT8, "--checkpoint", path)
    assert message in said
    assert "bad.checkpoint" in said


def test_a_checkpoint_of_another_model_is_refused():
    assert "another model" in refusal(FLOAT, "--checkpoint", STORED / "digits_int8_v1.checkpoint")


def changed(array, value):
    array = array.astype(type(value))
    array.flat[3] = value
    return array


@pytest.mark.parametrize(
    ("model", "spoil", "options", "status", "message"),
    [
        (INT8, lambda x, y: (x, changed(y, 10)), (), 3, "label 3 is 10"),
        (INT8, lambda x, y: (x, changed(y, -1)), (), 3, "label 3 is -1"),
        (INT8, lambda x, y: (x, changed(np.eye(10)[y], np.nan)), (), 3, "label 0 is nan"),
        (INT8, lambda x, y: (x, y[:-1]), (), 3, "but there are 40 samples"),
        (INT8, lambda x, y: (changed(x, np.nan), y), (), 3, "NaN"),
        (FLOAT, lambda x, y: (x, y), ("--loss", "squared-error"), 3, "a step takes float32[1,10]"),
        (FLOAT, lambda x, y: (x, y), ("--rate", 1e6), 1, "diverged"),
        (INT8, lambda x, y: (x.transpose(0, 2, 1, 3), y), ("--rate", 100), 1, "diverged"),
        (INT8, lambda x, y: (x, y), ("--rate", "-1"), 2, "a positive number"),
        (INT8, lambda x, y: (x, y), ("--train", "al"), 2, "last, bias, all, auto"),
        (INT8, lambda x, y: (x, y), ("--ram", "1K"), 4, "smallest budget"),
        (INT8, lambda x, y: (x, y), ("--target", "script"), 2, "--train needs"),
    ],
)
def test_bad_training_keeps_the_earlier_checkpoint(
    model, spoil, options, status, message, tmp_path
):
    (tmp_path / "model.checkpoint").write_bytes(b"earlier")
    data = data_options(*spoil(*swapped(40)), tmp_path)
    done = ingot("train", model, *data, "-o", tmp_path, "--force", *QUICK, *options, status=status)
    assert message in done.stderr
    assert (tmp_path / "model.checkpoint").read_bytes() == b"earlier"


def test_an_operator_without_a_gradient_is_named(tmp_path):
    g = LayerGraph(0)
    g.output(g.dense(g.add("Floor", g.dense(g.input(1, 4), 5)), 3))
    model, _, _ = g.save(tmp_path)
    message = refusal(model, "--train", "all")
    assert "Floor_1" in message
    assert "'floor' has no gradient" in message
    for scheme in ("last", "auto"):
        ingot("inspect", model, "--train", scheme)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("c3 2\n", "scheme.txt:1:4"),
        ("logits\n", "must be followed by what to train"),
        ("c1 all\nc9 all\n", "scheme.txt:2: error: no layer"),
        ("c all\n", "more than one layer"),
        ("# nothing\n", "names no layer"),
    ],
)
def test_a_bad_scheme_file(text, message, tmp_path):
    (tmp_path / "scheme.txt").write_text(text)
    assert message in refusal(FLOAT, "--train", tmp_path / "scheme.txt")
