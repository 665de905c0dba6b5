"""--offload: libraries with TVM's Verilator ABI, the example adder, and the template."""

import json
import math
import shutil

import numpy as np
import pytest
from onnx import TensorProto, helper

from devices import check_on_device, on_device, on_host, some_digits
from harness import (
    HOST_TARGETS,
    ROOT,
    assert_matches,
    check_case,
    ingot,
    input_options,
    refusal,
    report_of,
    run_model,
    shared_path,
)
from tflite_builder import Model
from tflite_samples import SAMPLES
from tiny_models import CFLAGS, FLOAT_MODEL, INT8_CASE, INT8_MODEL, STRICT, call, save_model

ADDER = ("--offload", "adder", "--lanes", 4)


def plain_device(folder, *macros, soname=False):
    library = folder / "a device.so"
    source = ROOT / "tests/programs/plain_device.c"
    flags = [f"-D{macro}" for macro in macros] + ["-Wl,-soname,a device.so"] * soname
    call("cc", "-shared", "-fPIC", *flags, source, "-o", library)
    return library


def sum_model(folder, a, b):
    nodes = [helper.make_node("Add", ["a", "b"], ["y"], name="sum")]
    return save_model(folder / "sum.onnx", nodes, {"a": a, "b": b}, ["y"], dtype=TensorProto.INT32)


def check_sum(folder, shapes, *options):
    random = np.random.default_rng(0)
    a, b = (random.integers(-(2**30), 2**30, shape, np.int32) for shape in shapes)
    result = run_model(sum_model(folder, *shapes), [a, b], *options)
    assert_matches(result.outputs[0], a + b)
    return result.report


def check_adder(folder, shapes, lanes):
    report = check_sum(folder, shapes, "--offload", "adder", "--lanes", lanes)
    cycles = math.ceil(math.prod(np.broadcast_shapes(*shapes)) / lanes)
    assert [layer["cycles"] for layer in on_device(report)] == [report["cycles"]] == [cycles]


@pytest.mark.parametrize(
    "shapes", [[(8, 4), (8, 4)], [(3, 7), (3, 7)], [(), ()], [(5,), (2, 3, 3, 5)]], ids=str
)
def test_the_adder_takes_a_cycle_for_each_group_of_lanes(shapes, tmp_path):
    check_adder(tmp_path, shapes, 4)


@pytest.mark.slow
@pytest.mark.parametrize("lanes", [1, 32])
def test_the_adder_at_the_sizes_of_tvms_tests(lanes, tmp_path):
    check_adder(tmp_path, [(8, 4), (8, 4)], lanes)
    check_adder(tmp_path, [(1, 112, 112, 32), (32,)], lanes)


@pytest.mark.parametrize("target", HOST_TARGETS)
def test_a_quantised_networks_biases_go_to_the_adder(target):
    report = check_case(shared_path("cases/tflite/kws"), *ADDER, "--target", target).report
    biases = [layer for layer in on_device(report) if layer["kernel"] == "verilator_bias_add"]
    assert len(biases) == 10
    assert sum(layer["cycles"] for layer in biases) == (9 * 25 * 5 * 64 + 12) // 4
    assert on_host(report)[0]["reason"] == "the library has no ingot_device_convolution"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["person_detect", "resnet8", "mnist_lstm", "okay_nabu"])
def test_other_networks_are_unchanged_by_the_adder(name):
    assert on_device(check_case(shared_path(f"cases/tflite/{name}"), *ADDER).report)


def test_many_runs_count_as_one_does(tmp_path):
    data = some_digits(tmp_path)
    many = report_of("eval", INT8_MODEL, *data, *ADDER)
    assert many["cycles"] == check_case(INT8_CASE, *ADDER).report["cycles"] > 0
    assert many["correct"] == report_of("eval", INT8_MODEL, *data)["correct"]


CLIENT = """
#include <stdio.h>
#include "sum.h"

static void show(const sum_device *device)
{
    char json[64];
    sum_statistics(device, json, sizeof json);
    puts(json);
}

int main(void)
{
    static _Alignas(SUM_ARENA_ALIGN) char arena[SUM_ARENA_BYTES];
    int32_t a[21] = {[20] = 40}, b[21] = {[20] = 2}, y[21];
    sum_device device;
    int status = sum_open(&device);
    for (int run = 0; run < 3; run++) {
        if (run == 2)
            sum_clear_statistics(&device);
        status |= sum_run(arena, &device, a, b, y);
        show(&device);
    }
    sum_close(&device);
    return status || y[20] != 42 || !sum_run(arena, &device, a, b, y);
}
"""


@pytest.mark.parametrize(("device", "cycles"), [("adder", 6), ("library", 3071)])
def test_generated_code_reads_and_clears_statistics(device, cycles, tmp_path):
    options = ADDER if device == "adder" else ("--offload", plain_device(tmp_path, soname=True))
    out = tmp_path / "out"
    report = report_of("compile", sum_model(tmp_path, (3, 7), (3, 7)), "-o", out, *options)
    (out / "main.c").write_text(CLIENT)
    flags = (*STRICT, *CFLAGS, *report["cflags"])
    call("cc", *flags, "main.c", "sum.c", *report["ldflags"], "-o", "client", cwd=out)
    call("c++", *STRICT, "-fsyntax-only", "-x", "c++", "sum.h", cwd=out)
    lines = call(out / "client", cwd=tmp_path).splitlines()[-3:]
    assert list(map(json.loads, lines)) == [{"cycle_counter": n * cycles} for n in (1, 2, 1)]


def test_a_library_gets_tvms_arguments_and_options(tmp_path):
    options = ("--offload", plain_device(tmp_path, "COUNTER_ID=9"), "--cycle-counter", 9)
    assert check_sum(tmp_path, [(8, 4), (8, 4)], *options)["cycles"] == 8041
    report = check_sum(tmp_path, [(2, 3, 4, 5), (5,)], *options, "--reset-cycles", 7)
    assert report["cycles"] == 23457


def test_a_library_without_a_counter_is_never_read(tmp_path):
    options = ("--offload", plain_device(tmp_path, "COUNTER_ID=-1"), "--no-cycle-counter")
    assert "cycles" not in check_sum(tmp_path, [(8, 4), (8, 4)], *options)
    assert "time_us" in on_device(report_of("profile", INT8_MODEL, *options))[0]


def test_a_sum_that_the_abi_cannot_express_stays_on_the_host(tmp_path):
    report = check_sum(tmp_path, [(3, 4), (3, 1)], "--offload", plain_device(tmp_path))
    (layer,) = report["layers"]
    assert (layer["device"], report["cycles"]) == ("cpu", 0)
    assert "leading axes" in layer["reason"]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template") / "copy"
    shutil.copytree(
        ROOT / "examples/device", folder, ignore=shutil.ignore_patterns("obj_dir", "*.so")
    )
    call("make", f"INGOT_SOURCE={ROOT}", "OPT_GLOBAL=-O0", cwd=folder)
    return folder / "libdevice.so"


def test_the_template_takes_products_and_declines_depthwise_layers(template):
    report = check_case(shared_path("cases/tflite/kws"), "--offload", template).report
    assert [layer["cycles"] for layer in on_device(report)] == [8000 * 5, *[8000 * 8] * 4, 12 * 8]
    declined = [layer for layer in on_host(report) if layer["macs"]]
    assert [layer["reason"] for layer in declined] == ["the device declined its shape"] * 4


def test_the_template_is_exact_on_random_layers(template, tmp_path):
    model = Model(3)
    for name in ["convolution", "fully_connected", "batch_matmul"] * 5:
        SAMPLES[f"{name}-int8"][0](model.main, "int8")
    report = check_on_device(model, tmp_path, "--offload", template)
    kernels = {layer["kernel"] for layer in on_device(report)}
    assert kernels == {"ingot_device_matmul", "ingot_device_convolution"}


@pytest.mark.parametrize(
    ("macros", "lacking"),
    [
        (["WITHOUT_WRITE"], "lacks VerilatorWrite"),
        (["WITHOUT_ADD"], "lacks the symbol verilator_add"),
        (["WITHOUT_ADD", "WITHOUT_BIAS_ADD"], "lacks every kernel: verilator_add"),
    ],
)
def test_a_missing_symbol_is_named(macros, lacking, tmp_path):
    model = sum_model(tmp_path, (8, 4), (8, 4))
    assert lacking in refusal(model, "--offload", plain_device(tmp_path, *macros))


def test_a_file_that_is_no_library_is_refused(tmp_path):
    assert "cannot load the library" in refusal(INT8_MODEL, "--offload", INT8_MODEL)
    assert "No such file" in refusal(INT8_MODEL, "--offload", tmp_path / "absent.so")
    assert "it is a folder" in refusal(INT8_MODEL, "--offload", tmp_path)


@pytest.mark.parametrize(
    ("macro", "options", "message"),
    [
        ("NEVER_FINISHES", ["--device-timeout", 1], "did not finish verilator_add within 1 s"),
        ("NO_DEVICE", [], "VerilatorAlloc gave no device"),
        pytest.param("NEVER_FINISHES", [], "within 10 s", marks=pytest.mark.slow),
    ],
)
def test_a_broken_device_ends_the_run(macro, options, message, tmp_path):
    inputs = input_options([np.ones((8, 4), np.int32)] * 2, tmp_path)
    words = ("run", sum_model(tmp_path, (8, 4), (8, 4)), *inputs, "-o", tmp_path / "out", *options)
    assert message in ingot(*words, "--offload", plain_device(tmp_path, macro), status=1).stderr
    assert not (tmp_path / "out").exists()


def test_a_float_model_is_told_to_quantise(tmp_path):
    assert "quantise" in refusal(FLOAT_MODEL, "--offload", plain_device(tmp_path))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--offload adder --lanes 0", "--lanes cannot be '0'"),
        ("--offload adder --lanes 4x4", "give one number"),
        ("--offload lib.so --lanes 4", "already built"),
        ("--offload adder --target cortex-m4", "does not go with"),
        ("--offload adder --cycle-counter 1 --no-cycle-counter", "contradict"),
        ("--offload adder --reset-cycles -1", "cannot be '-1'"),
        ("--reset-cycles 2", "name one with --offload"),
    ],
)
def test_bad_options_are_refused(options, message):
    assert message in refusal(INT8_MODEL, *options.split(), status=2)


def test_a_missing_verilator_is_named(tmp_path):
    done = ingot("inspect", INT8_MODEL, *ADDER, env={"PATH": tmp_path}, status=1)
    assert "apt install verilator" in done.stderr
