"""Regions are as large as they can be without a cycle, and the report says where each layer ran."""

import pytest

from devices import check_on_device, on_device, on_host
from harness import check_case, ingot, report_of, sample, shared_path
from random_chains import UNIT, add, random_chain, squashed
from test_tflite_cases import check_layers
from tflite_builder import Model
from tflite_samples import convolve, some_input

RTL = ("--target", "rtl")


def places(report):
    return [layer.get("region", "host") for layer in report["layers"]]


def start():
    model = Model(1)
    g = model.main
    return model, g, convolve(g, some_input(g, "int8", (1, 6, 6, 3)), (3, 3), 4, **UNIT)


def test_a_path_through_the_host_splits_a_region(tmp_path):
    model, g, x = start()
    add(g, x, squashed(g, x))
    assert places(check_on_device(model, tmp_path, *RTL)) == [0, "host", 1]


def test_a_host_layer_beside_a_region_does_not_split_it(tmp_path):
    model, g, x = start()
    beside = squashed(g, x)
    later = add(g, x, convolve(g, x, (1, 1), 4, **UNIT))
    g.returns(beside, later)
    report = check_on_device(model, tmp_path, *RTL)
    assert places(report) == [0, 0, 0, "host", "host"]
    reasons = [layer["reason"] for layer in on_host(report)]
    assert reasons == ["the device has no kernel for it", "it only moves data"]


def test_a_region_waits_for_all_of_its_inputs(tmp_path):
    model, g, x = start()
    add(g, x, squashed(g, some_input(g, "int8", x.shape)))
    assert places(check_on_device(model, tmp_path, *RTL)) == ["host", 0, 0]


def test_a_reshape_does_not_split_a_region(tmp_path):
    model, g, x = start()
    shape = (1, 3, 4, 12)
    convolve(g, g.apply("RESHAPE", [x, list(shape)], None, shape), (2, 2), 5, **UNIT)
    assert places(check_on_device(model, tmp_path, *RTL)) == [0, 0]


@pytest.mark.parametrize("seed", sample(range(8), 4))
def test_random_networks(seed, tmp_path):
    report = check_on_device(random_chain(seed), tmp_path, *RTL)
    assert report["accelerator"]["macs"] == report["macs"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8, 32))
def test_more_random_networks(seed, tmp_path):
    assert on_device(
        check_on_device(random_chain(seed, ["int8", "uint8"][seed % 2]), tmp_path, *RTL)
    )


def test_every_layer_inside_a_region_can_be_dumped():
    case = shared_path("cases/tflite/kws")
    check_layers(case, check_case(case, *RTL, dump_tensors=True).tensors)


def test_the_report_says_why_a_layer_stayed_on_the_host():
    model = shared_path("cases/reports/int16x8_cnn/model.tflite")
    report = report_of("inspect", model, *RTL)
    assert {layer["reason"] for layer in on_host(report) if layer["macs"]} == {
        "its input is not 8-bit"
    }
    assert "Layer 0 is on the host: its input is not 8-bit." in ingot("inspect", model, *RTL).stdout
