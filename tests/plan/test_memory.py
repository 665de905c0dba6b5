"""--ram: line buffers, overlap and patches give the reference's answer in the memory promised."""

import json
import os
import re
import shlex
import subprocess

import numpy as np
import pytest

from harness import (
    ROOT,
    assert_matches,
    case_model,
    check_case,
    ingot,
    refusal,
    report_of,
    run_model,
    sample,
    shared_path,
)
from random_chains import random_chain, random_unet, wide_bottleneck
from tflite_builder import Oracle

BUDGETS = {
    "kws": 11264,
    "vww": 40960,
    "resnet8": 28672,
    "mcunet_vww1": 45056,
    "mobilenet_v2": 327680,
}
FIRMWARE = ("cortex-m4", "cortex-m55", "cortex-m0")


def least_ram(model, *options):
    message = refusal(model, "--ram", 1, *options, status=4)
    return int(re.search(r"the smallest budget that can be met is --ram (\d+)", message)[1])


def run_fenced(model, data, like, folder, *options):
    """The output and the report, from a run through the slots of a fenced arena."""
    ingot("compile", model, "--name", "model", "-o", folder, *options)
    report = json.loads((folder / "model.json").read_text())
    (folder / "fenced-model.h").write_text('#include "model.h"\n')
    (folder / "fenced.c").write_text((ROOT / "tests/programs" / "fenced.c").read_text())
    flags = ["-O1", "-Wall", "-Wextra", "-Werror", *shlex.split(os.environ.get("CFLAGS", ""))]
    build = ["cc", *flags, *report["cflags"], "fenced.c", "model.c", *report["ldflags"]]
    subprocess.run(build, cwd=folder, check=True)
    words = [folder / "a.out", str(data.nbytes), str(like.nbytes)]
    done = subprocess.run(words, input=data.tobytes(), capture_output=True, check=True)
    return np.frombuffer(done.stdout, like.dtype).reshape(like.shape), report


def check_budgets(model, target, folder, shares):
    """Each share picks a budget between the least and that of whole layers. Returns the reports."""
    path, data = model.save(folder), model.main.data
    (answer,) = Oracle(path)(data)
    options = ("--target", target)
    least = least_ram(path, *options)
    most = report_of("inspect", path, *options, "--ram", "1G")["arena_bytes"]
    refusal(path, *options, "--ram", least - 1, status=4)
    reports = []
    for budget in (least + int(share * (most - least)) for share in shares):
        if target in FIRMWARE:
            result = run_model(path, data, *options, "--ram", budget)
            output, report = result.outputs[0], result.report
        else:
            output, report = run_fenced(path, data[0], answer, folder, *options, "--ram", budget)
        assert report["arena_bytes"] <= budget
        assert_matches(output, answer, label=f"--ram {budget}")
        reports.append(report)
    return reports


def check_chain(seed, target, folder):
    model = random_chain(seed, "float32" if seed % 8 == 7 else "int8")
    check_budgets(model, target, folder, (0, model.random.uniform(0, 0.7)))


@pytest.mark.parametrize("seed", sample(range(16), 3))
def test_random_chains(seed, tmp_path):
    check_chain(seed, "c", tmp_path)


@pytest.mark.parametrize("seed", sample(range(100, 109), 4))
def test_random_chains_in_firmware(seed, tmp_path):
    check_chain(seed, FIRMWARE[seed % 3], tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1000, 1120))
def test_more_random_chains(seed, tmp_path):
    check_chain(seed, ("c", *FIRMWARE, "native")[seed % 5], tmp_path)


@pytest.mark.parametrize(
    "seed", [*sample(range(4), 2), *(pytest.param(s, marks=pytest.mark.slow) for s in range(4, 24))]
)
def test_line_buffers_go_through_skips_and_resizes(seed, tmp_path):
    model, target = (
        random_unet(seed, "float32" if seed % 5 == 4 else "int8"),
        ("c", *FIRMWARE)[seed % 4],
    )
    least, _, whole = check_budgets(model, target, tmp_path, (0, 0.3, 1))
    assert least["arena_bytes"] < 0.4 * whole["arena_bytes"]


@pytest.mark.parametrize(("seed", "target"), list(enumerate(("c", *FIRMWARE))))
def test_patches_follow_where_rows_are_not_enough(seed, target, tmp_path):
    tight, loose = check_budgets(wide_bottleneck(seed), target, tmp_path, (0, 0.9))
    assert tight["patches"] > 1
    assert 0 < tight["recomputed_share"] <= 0.5
    assert "patches" not in loose
    assert tight["macs"] * (1 - tight["recomputed_share"]) == pytest.approx(loose["macs"])


def test_patches_share_their_weights(tmp_path):
    model, options = wide_bottleneck(0).save(tmp_path), ("--target", "cortex-m4")
    whole = report_of("inspect", model, *options, "--ram", "1G")
    tight = report_of(
        "compile", model, *options, "--ram", least_ram(model, *options), "-o", tmp_path
    )
    tables = re.findall(r"uint8_t rows_\d+\[(\d+)\]\[(\d+)\]", (tmp_path / "model.c").read_text())
    table_bytes = sum(int(trips) * int(layers) for trips, layers in tables)
    assert tight["patches"] > 1
    assert tight["weight_bytes"] - table_bytes <= whole["weight_bytes"]


@pytest.mark.parametrize("target", ["c", *FIRMWARE])
@pytest.mark.parametrize("name", BUDGETS)
def test_published_budgets_are_met_without_recomputing(name, target):
    model = case_model(shared_path(f"cases/tflite/{name}"))
    report = report_of("inspect", model, "--target", target, "--io", "int8", "--ram", BUDGETS[name])
    assert report["arena_bytes"] <= BUDGETS[name]
    assert "patches" not in report


@pytest.mark.parametrize("name", sample(["kws", "vww", "resnet8"], 3))
def test_real_models_are_exact_in_their_least_ram(name):
    case = shared_path(f"cases/tflite/{name}")
    check_case(case, "--target", "c", "--ram", least_ram(case_model(case), "--target", "c"))


def test_a_loose_budget_changes_nothing():
    model = case_model(shared_path("cases/tflite/vww"))
    report = report_of("inspect", model, "--target", "c", "--ram", "1M")
    assert not any("chain" in layer for layer in report["layers"])


def test_a_refusal_names_the_layer_and_the_float_edges():
    model = case_model(shared_path("cases/tflite/mcunet_vww1"))
    message = refusal(model, "--target", "c", "--ram", "44K", status=4)
    assert "layer 'input.9_te_transform' needs the most" in message
    assert "--io int8" in message
