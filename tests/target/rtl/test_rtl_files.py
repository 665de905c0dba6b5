"""What `compile --target rtl` writes, under other people's tools."""

import os
import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from harness import ROOT, ingot, report_of, shared_path
from random_chains import UNIT, add, squashed
from tflite_builder import Model, Oracle
from tflite_samples import convolve, convolve_depthwise, some_input
from tiny_models import CFLAGS, INT8_MODEL, STRICT, call, compiled, contents

RTL = ("--target", "rtl")


def small_network(through_host):
    """Every kind of layer. Neither output fills its last beat."""
    model = Model(2)
    g = model.main
    x = convolve(g, some_input(g, "int8", (1, 3, 5, 2)), (2, 3), 5, **UNIT)
    x = add(g, x, convolve_depthwise(g, squashed(g, x) if through_host else x, (2, 2), **UNIT))
    window = {"filterHeight": 2, "filterWidth": 2, **UNIT}
    g.returns(*(g.apply(f"{n}_POOL_2D", [x], None, x.shape, **window) for n in ("MAX", "AVERAGE")))
    return model


def sources(folder):
    return sorted(path.name for path in folder.glob("*.sv"))


def test_the_testbench_passes_in_icarus_and_notices_a_wrong_weight(tmp_path):
    out = tmp_path / "out"
    report = compiled(small_network(True).save(tmp_path), out, "net", *RTL, "--lanes", "4x4")
    assert report["accelerator"]["regions"] == 2
    assert call("verilator", "--lint-only", "-Wall", "--timing", *sources(out), cwd=out) == ""
    call("iverilog", "-g2012", "-s", "net_testbench", *sources(out), cwd=out)
    assert "PASS" in call("vvp", "a.out", cwd=out)

    first, *others = (out / "net_weights.hex").read_text().splitlines(keepends=True)
    (out / "net_weights.hex").write_text("".join(["7f" * (len(first) // 2) + "\n", *others]))
    assert "FAIL: expected" in call("vvp", "a.out", cwd=out, status=1)


@pytest.mark.slow
def test_the_testbench_passes_in_verilator_in_the_reported_cycles(tmp_path):
    model = shared_path("cases/tflite/resnet8/model.tflite")
    compiled(model, tmp_path, "net", *RTL)
    build = ("verilator", "--binary", "-Wall", "--top-module", "net_testbench")
    call(*build, *sources(tmp_path), cwd=tmp_path)
    cycles = re.search(r"PASS in (\d+)", call(tmp_path / "obj_dir/Vnet_testbench", cwd=tmp_path))
    assert abs(int(cycles[1]) - report_of("profile", model, *RTL)["cycles"]) <= 2


@pytest.mark.slow
def test_the_netlist_from_yosys_passes_the_testbench(tmp_path):
    """Yosys's models of block RAM do nothing, so the memories go into the fabric."""
    out = tmp_path / "out"
    compiled(small_network(False).save(tmp_path), out, "net", *RTL, "--lanes", "2x2")
    script = "synth_xilinx -top net_accelerator -noiopad -nobram; write_verilog -noattr netlist.v"
    assert call("yosys", "-q", "-p", script, *sources(out), cwd=out) == ""
    cells = Path(shutil.which("yosys")).resolve().parents[1] / "share/yosys/xilinx/cells_sim.v"
    bench = out / "net_testbench.sv"
    bench.write_text(re.sub(r"#\(\s+\.ROWS.*?\) accel", "accel", bench.read_text(), flags=re.S))
    call("iverilog", "-g2012", "-s", "net_testbench", bench, "netlist.v", cells, cwd=out)
    assert "PASS" in call("vvp", "a.out", cwd=out)


def test_the_buses_under_back_pressure(tmp_path):
    model, out = small_network(False), tmp_path / "out"
    path = model.save(tmp_path)
    compiled(path, out, "net", *RTL, "--lanes", "2x4")
    x = model.main.values((2, 1, 3, 5, 2), "int8")
    first, second = zip(*(Oracle(path)([one]) for one in x), strict=True)
    np.savez(out / "runs.npz", x=x, first=first, second=second)

    def setting(*words):
        return call(Path(sys.executable).with_name("cocotb-config"), *words).strip()

    call("iverilog", "-g2012", "-s", "net_accelerator", *sources(out), cwd=out)
    environment = os.environ | {
        "MODULE": "bus_bench",
        "TOPLEVEL": "net_accelerator",
        "LIBPYTHON_LOC": setting("--libpython"),
        "VIRTUAL_ENV": sys.prefix,
        "PYTHONPATH": str(ROOT / "tests/support"),
    }
    bridge = ("-M", setting("--lib-dir"), "-m", setting("--lib-name", "vpi", "icarus"))
    log = call("vvp", *bridge, "a.out", cwd=out, env=environment)
    cases = list(ElementTree.parse(out / "results.xml").iter("testcase"))
    assert [list(case) for case in cases] == [[], [], []], log[-4000:]


def test_the_driver_gives_up_on_a_faulty_accelerator(tmp_path):
    report = compiled(INT8_MODEL, tmp_path, "net", *RTL)
    registers = "-DREGISTERS=0x494e4701, 0x80008, 65536, 65536, 65536, 64"
    program = (ROOT / "tests/programs/rtl/stuck_bus.c", "net.c", "-I.", registers)
    call("cc", *STRICT, *CFLAGS, *report["cflags"], *program, cwd=tmp_path)
    assert call(tmp_path / "a.out").splitlines() == ["1 1", "2 2", "0 2", "3 3"]
    call("clang", "-std=c99", "-pedantic", *STRICT, "-fsyntax-only", "net.c", cwd=tmp_path)
    call("c++", *STRICT, "-fsyntax-only", "-x", "c++", "net.h", cwd=tmp_path)


def pointwise_model(seed, folder):
    """Returns the path of a model whose weights depend on the seed, and an input for it."""
    model = Model(seed)
    convolve(model.main, some_input(model.main, "int8", (1, 3, 5, 2)), (1, 1), 5, **UNIT)
    folder.mkdir()
    return model.save(folder), model.main.values((1, 3, 5, 2), "int8")


def lines_from_simulation(program, models, x, out):
    """Links a program to the models' drivers and to the accelerator of `net`, and runs it on x."""
    for name, path in models.items():
        report = compiled(path, out / name, name, *RTL, "--lanes", "2x4")
        call("cc", *STRICT, *report["cflags"], "-c", f"{name}/{name}.c", cwd=out)
    x.tofile(out / "input")
    includes = (f"-I{name}" for name in models)
    call("cc", *STRICT, *includes, "-c", ROOT / f"tests/programs/rtl/{program}.c", cwd=out)
    design = [f"net/{name}" for name in sources(out / "net") if "testbench" not in name]
    build = ("verilator", "--cc", "--exe", "--build", "--prefix", "Vaccelerator", "-o", program)
    # The runs are too short to repay the optimiser.
    build += ("-MAKEFLAGS", "OPT_GLOBAL=-O0", "-MAKEFLAGS", "OPT_FAST=-O0")
    linked = (ROOT / "runtime/rtl/simulator.cpp", *out.glob("*.o"))
    call(*build, "--top-module", "net_accelerator", *design, *linked, cwd=out)
    return call(out / "obj_dir" / program, "input", cwd=out).splitlines()


@pytest.mark.slow
def test_the_driver_recovers_from_beats_left_on_offer(tmp_path):
    path, x = pointwise_model(2, tmp_path / "model")
    lines = lines_from_simulation("reopen", {"net": path}, x, tmp_path)
    answer = Oracle(path)([x])[0].tobytes().hex()
    # It timed out, opened again, and ran.
    assert lines == [f"2 0 0 {answer}"] * 19


def test_a_model_never_runs_with_the_image_of_another(tmp_path):
    first, x = pointwise_model(2, tmp_path / "first")
    second, _ = pointwise_model(3, tmp_path / "second")
    lines = lines_from_simulation("two_models", {"net": first, "other": second}, x, tmp_path)
    net, other = (Oracle(path)([x])[0].tobytes().hex() for path in (first, second))
    assert net != other
    assert lines == [net, "replaced", other, net, net, "replaced", "replaced"]


def test_compiling_needs_no_tool_and_repeats_exactly(tmp_path):
    for name in "ab":
        ingot("compile", INT8_MODEL, *RTL, "-o", tmp_path / name, env={"PATH": tmp_path})
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_sweep_checks_its_sizes_before_it_starts():
    done = ingot("sweep", INT8_MODEL, "--lanes", "4x4,5x5", status=2)
    assert (done.stdout, "--lanes 5x5" in done.stderr) == ("", True)


@pytest.mark.slow
def test_the_keyword_spotter_fits_an_xc7z020():
    model = shared_path("cases/tflite/kws/model.tflite")
    (report,) = report_of("sweep", model, "--lanes", "8x8")["reports"]
    used = report["synthesis"]
    assert 64 <= used["dsps"] <= 220
    assert used["luts"] <= 53_200
    # A block holds 4 KiB, so the arena and the weights cannot be in anything else.
    hardware = report["accelerator"]
    assert (hardware["arena_bytes"] + hardware["weight_bytes"]) / 4096 <= used["block_rams"] <= 140
    row = ingot("sweep", model, "--lanes", "8x8").stdout.splitlines()[1].split()
    assert (row[0], row[1], row[3]) == ("8x8", f"{report['cycles']:,}", f"{used['luts']:,}")
