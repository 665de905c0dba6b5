"""A CUDA run cannot stop at a bad index, so it raises a flag. Its accesses stay in bounds."""

import re
import shlex
import subprocess

import numpy as np
import pytest

from cuda_tools import NVCC, build_object, gpu_environment, interpreter_environment
from harness import ingot, input_options, report_of
from onnx_models import floats, oracle, parse, saved, single
from training import data_options

SM80 = ("--target", "cuda-sm80")

# Held inside `links`, an index past its end would go round the loop for ever.
MODEL = """m (int64[1, 600] at) => (float[1, 600] y) {
    taken = Gather(table, at)
    y_wide = ScatterElements<axis = 1>(taken, at, taken)
    start = Slice(at, zero, one, one)
    end = Loop<body = b (int64 i, bool c, int64[1, 1] v) => (bool more, int64[1, 1] w) {
        w = Gather(links, v) more = Less(zero, w) }>("", true, start)
    real = Cast<to = 1>(end)
    y = Add(y_wide, real)
}"""


def test_commands_name_the_layer_as_the_c_targets_do(tmp_path, tmp_path_factory):
    environment = gpu_environment("cuda-sm80", tmp_path_factory.getbasetemp())
    weights = {"table": floats(600), "links": np.int64([0, 0, 1, 3]), "true": np.bool_(True)}
    path = saved(parse(MODEL, zero=[0], one=[1], **weights), tmp_path)
    good = np.roll(np.arange(600), -2).reshape(1, -1)
    words = ("run", path, *input_options([good], tmp_path), "-o", tmp_path / "out")
    ingot(*words, *SM80, env=environment)
    (want,) = oracle(path, [good])
    np.testing.assert_array_equal(np.load(tmp_path / "out/output_0.npy"), want)

    wild, endless = good.copy(), good.copy()
    wild[0, 300:304], endless[0, 0] = (600, -601, 2**63 - 1, -(2**63)), 9
    for at, cause in (wild, "outside -600 to 599"), (endless, "'w' (Gather): error: an index"):
        words = ("run", path, *input_options([at], tmp_path), "-o", tmp_path / "failed")
        message = ingot(*words, *SM80, env=environment, status=3).stderr
        assert cause in message
        assert message == ingot(*words, status=3).stderr
    assert not (tmp_path / "failed").exists()

    data = data_options(np.concatenate([good, wild, good]), np.int64([0, 0, 0]), tmp_path)
    assert "in run 2 of 3" in ingot("eval", path, *data, *SM80, env=environment, status=3).stderr
    np.save(tmp_path / "input_0.npy", wild)
    np.save(tmp_path / "output_0.npy", want)
    assert "outside -600" in ingot("verify", tmp_path, *SM80, env=environment, status=3).stderr


ROOTS = """
def roots(x: Tensor((1000,), "float32"), at: int32):
    y = output_tensor((1000,), "float32")
    assert at != 5, "not five"
    for i in range(1000):
        assert x[i] >= 0.0, "no root"
        y[i] = sqrt(x[i]) + x[at]
    return y
"""
PROGRAM = r"""
#include <cuda_runtime_api.h>
#include <stdio.h>
#include "model.h"
static void *arena, *weights;
static float x[1000];
static void run(int32_t at)
{
    int32_t flag = -1;
    cudaMemcpyAsync(model_input_0(arena), x, sizeof x, cudaMemcpyHostToDevice, 0);
    cudaMemcpyAsync(model_input_1(arena), &at, sizeof at, cudaMemcpyHostToDevice, 0);
    int error = model_run(arena, weights, model_input_0(arena), model_input_1(arena),
                          model_output_0(arena), 0);
    error |= model_read_flag(arena, &flag, 0);
    error |= cudaStreamSynchronize(0);
    int status = model_status(flag);
    printf("%d %s [%s]\n", error, status == MODEL_STATUS_BAD_INDEX ? "index" :
           status == MODEL_STATUS_ASSERTION ? "assertion" : status ? "?" : "fine",
           model_failure(flag));
}
int main(void)
{
    cudaMalloc(&arena, MODEL_ARENA_BYTES);
    cudaMalloc(&weights, MODEL_WEIGHT_BYTES);
    model_load(weights, 0);
    run(1000), run(999), run(5);
    x[777] = -1;
    run(0);
}
"""


def test_a_program_reads_the_flag_and_the_run_never_waits(tmp_path, tmp_path_factory):
    environment = interpreter_environment("cuda-sm80", tmp_path_factory.getbasetemp())
    (tmp_path / "roots.py").write_text(ROOTS)
    out = tmp_path / "out"
    report = report_of("compile", tmp_path / "roots.py", *SM80, "--name", "model", "-o", out)
    assert "one_thread_each(1000)" in (out / "model.cu").read_text()
    report["cflags"].append("--no-compress")
    built = build_object(out, report)
    symbols = subprocess.check_output(["nm", "-u", built], text=True)
    assert not re.search(r"cuda\w*(lloc|Synchronize|Memcpy\b|Memset\b)", symbols)

    (out / "main.c").write_text(PROGRAM)
    flags = [*shlex.split(environment["NVCCFLAGS"]), f"-L{NVCC.parent.parent / 'lib'}"]
    subprocess.run([NVCC, "-arch=sm_80", "main.c", built, *flags], cwd=out, check=True)
    variables = {name: str(value) for name, value in environment.items()}
    lines = subprocess.check_output([out / "a.out"], env=variables, text=True).splitlines()
    assert [re.sub(r"\[layer .*?: ", "[", line) for line in lines] == [
        "0 index [an index of 'x' is outside 0 to 999]",
        "0 fine []",
        "0 assertion [not five]",
        "0 assertion [no root]",
    ]


@pytest.mark.parametrize(("nodes", "checks"), [("i = Identity(at)", 1), ("i = Mod(at, nine)", 0)])
def test_a_check_has_a_thread_for_each_index_and_others_cost_nothing(nodes, checks, tmp_path):
    inputs = {"at": np.zeros((7, 1000), np.int64)}
    model = single(f"{nodes} y = Gather(table, i)", inputs, table=floats(9, 2), nine=9)
    ingot("compile", saved(model, tmp_path), *SM80, "-o", tmp_path / "out")
    run = (tmp_path / "out/model.cu").read_text().split("int model_run(")[1]
    assert run.count("cudaMemsetAsync") == run.count("cudaMemcpyAsync") == checks
    assert not checks or "one_thread_each(7000)" in run
    assert "one_thread_each(1)" not in run
