"""`ingot train` on real models: what it learns, what it costs, and its generated API."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from harness import DIGITS, ROOT, assert_matches, ingot, report_of, run_model, shared_path
from training import accuracy, train, trained_tensors

INT8, FLOAT = DIGITS / "int8" / "model.tflite", DIGITS / "float" / "model.onnx"

DISTORTIONS = {
    "swapped": lambda x: x.transpose(0, 2, 1, 3),
    "upside_down": lambda x: x[:, ::-1],
    "inverted": lambda x: 1 - x,
    "shifted": lambda x: np.roll(x, (1, 2), (1, 2)),
}


def digits(part, distortion="swapped"):
    folder = shared_path("cases/digits")
    return DISTORTIONS[distortion](np.load(folder / f"{part}_x.npy")), np.load(
        folder / f"{part}_y.npy"
    )


def check_adapts(model, distortion, folder, *options):
    test = (*digits("test", distortion), folder / "test")
    assert accuracy(model, *test, *options) < 0.5
    report, checkpoint = train(
        model, *digits("train", distortion), folder, "--train", "all", *options
    )
    assert len(report["epochs"]) == 5
    assert accuracy(model, *test, "--checkpoint", checkpoint, *options) >= 0.93


@pytest.mark.parametrize("distortion", DISTORTIONS)
def test_int8_digits_adapt(distortion, tmp_path):
    check_adapts(INT8, distortion, tmp_path)


def test_float_digits_adapt(tmp_path):
    check_adapts(FLOAT, "swapped", tmp_path)


def test_digits_that_we_quantised_adapt(tmp_path):
    check_adapts(
        FLOAT, "swapped", tmp_path, "--quantize", shared_path("cases/digits/calibration.npy")
    )


@pytest.mark.slow
def test_int8_digits_adapt_in_firmware(tmp_path):
    check_adapts(INT8, "swapped", tmp_path, "--target", "cortex-m4")


@pytest.mark.parametrize(
    "target",
    [
        "cortex-m0",
        "cortex-m4",
        "cortex-m55",
        *(pytest.param(t, marks=pytest.mark.slow) for t in ("riscv32", "riscv32-vector")),
    ],
)
def test_firmware_learns_as_the_host_does(target, tmp_path):
    samples, labels = (data[:40] for data in digits("train"))
    options = ("--train", "all", "--epochs", 2)
    host, _ = train(INT8, samples, labels, tmp_path / "host", *options, "--target", "c")
    board, _ = train(INT8, samples, labels, tmp_path, *options, "--target", target)
    assert board["first_loss"] == pytest.approx(host["first_loss"], rel=1e-5)
    assert board["epochs"][-1]["loss"] == pytest.approx(host["epochs"][-1]["loss"], rel=0.1)


def test_updates_of_less_than_a_step_add_up(tmp_path):
    """Many small steps on one sample move the weights as far as one step of their summed rate."""
    sample, label = (data[:1] for data in digits("train"))
    options = ("--train", "last", "--target", "c", "--epochs", 1)

    def weights(count, rate):
        samples, labels = sample.repeat(count, 0), label.repeat(count)
        tensors = trained_tensors(*train(INT8, samples, labels, tmp_path, *options, "--rate", rate))
        return next(t for (_, role), t in tensors.items() if role == "weights").astype(int)

    start = weights(1, 1e-30)
    at_once, slowly = weights(1, 5e-3) - start, weights(999, 1e-5) - start
    assert 2 <= np.abs(at_once).max() < 50, "so that each small step is far below one"
    assert (slowly * at_once).sum() / (at_once * at_once).sum() == pytest.approx(1, abs=0.25)


def test_a_model_that_can_train_still_gives_the_reference_answer():
    for target in ("native", "cortex-m4"):
        result = run_model(
            INT8, [DIGITS / "int8/input_0.npy"], "--train", "all", "--target", target
        )
        assert_matches(result.outputs[0], np.load(DIGITS / "int8/output_0.npy"))


def test_frozen_layers_cost_nothing_more():
    plain, last = (
        report_of("inspect", INT8, "--target", "cortex-m4", *more)
        for more in ((), ("--train", "last"))
    )
    assert [layer["kernel"] for layer in last["layers"][:4]] == [
        layer["kernel"] for layer in plain["layers"][:4]
    ]
    assert last["macs"] == plain["macs"]
    assert last["training"]["macs"] == 2560, "one outer product, and no gradient before it"
    assert last["state_bytes"] < 2560 + 128
    assert last["arena_bytes"] < 2560, "so the new weights are never held beside the old"


def test_a_scheme_file_as_people_type_it(tmp_path):
    scheme = tmp_path / "scheme.txt"
    scheme.write_bytes(b"\xef\xbb\xbf# late layers\r\n\r\n  c3\t25%  \r\nc2 bias\r\nlogits all")
    tensors = report_of("inspect", FLOAT, "--train", scheme)["training"]["tensors"]
    assert [(t["layer"], t["role"], t["share"]) for t in tensors] == [
        ("c2", "bias", 1),
        ("c3", "weights", 0.25),
        ("c3", "bias", 1),
        ("logits", "weights", 1),
        ("logits", "bias", 1),
    ]


def test_firmware_saves_and_restores_the_same_bytes(tmp_path):
    sample, label = np.load(DIGITS / "int8/input_0.npy"), np.array([3])
    options = ("--name", "model", "--train", "all", "--target", "c")
    _, checkpoint = train(INT8, sample, label, tmp_path, *options, "--epochs", 1)
    ingot("compile", INT8, *options, "-o", tmp_path)
    shutil.copy(ROOT / "tests/programs/trainer.cpp", tmp_path)
    strict = ["-O1", "-Wall", "-Wextra", "-Werror"]
    flags = json.loads((tmp_path / "model.json").read_text())["cflags"]
    subprocess.run(["cc", "-std=c99", *strict, *flags, "-c", "model.c"], cwd=tmp_path, check=True)
    subprocess.run(["c++", *strict, "trainer.cpp", "model.o"], cwd=tmp_path, check=True)
    done = subprocess.run(
        [tmp_path / "a.out"], input=sample.tobytes(), capture_output=True, check=True
    )
    assert done.stdout == checkpoint.read_bytes()


SPARSE = ("--io", "int8", "--target", "cortex-m7")


def mcunet():
    return shared_path("cases/tflite/mcunet_vww1/model.tflite")


def test_a_sparse_step_fits_160k_and_three_inferences():
    inference = report_of("profile", mcunet(), *SPARSE)
    step = report_of("profile", mcunet(), *SPARSE, "--train", "auto", "--ram", "160K")
    assert step["arena_bytes"] + step["state_bytes"] <= 160 * 1024
    assert step["instructions"] <= 3 * inference["instructions"]
    products = [layer["name"] for layer in inference["layers"] if layer["macs"]]
    trained = {(tensor["layer"], tensor["role"]) for tensor in step["training"]["tensors"]}
    assert {(name, "weights") for name in products[-7:]} <= trained
    assert {(name, "bias") for name in products[-len(products) // 3 :]} <= trained
    backward = [layer for layer in step["layers"] if layer.get("trains")]
    assert sum(layer["macs"] for layer in backward if layer["tuned"]) > step["training"]["macs"] / 2


def stripes(count):
    """Noisy gratings of any colour, pitch and phase, which lean one way or the other."""
    random = np.random.default_rng(0)
    labels = np.arange(count) % 2
    y, x = np.mgrid[:80, :80]
    images = []
    for label in labels:
        angle = random.uniform(0.2, 1.3) * (1 if label else -1)
        wave = np.sin(
            (x * np.cos(angle) + y * np.sin(angle)) * random.uniform(0.15, 0.6)
            + random.uniform(0, 7)
        )
        images.append(
            wave[..., None] * random.uniform(0.1, 0.7, 3) + random.normal(0, 0.1, (80, 80, 3))
        )
    return np.clip(images, -1, 1).astype(np.float32), labels


@pytest.mark.slow
def test_a_sparse_scheme_fits_better_than_the_classifier_alone(tmp_path):
    results = {}
    for scheme in ("last", "auto"):
        options = (*SPARSE, "--train", scheme, "--ram", "160K")
        report, checkpoint = train(mcunet(), *stripes(32), tmp_path, *options)
        right = accuracy(
            mcunet(), *stripes(32), tmp_path, "--io", "int8", "--checkpoint", checkpoint
        )
        results[scheme] = report["epochs"][-1]["loss"], right
    assert results["auto"][0] < results["last"][0] / 2
    assert results["auto"][1] > results["last"][1]
