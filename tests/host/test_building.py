"""How `run` finds the compiler, builds, and keeps its builds."""

import os
import platform
import shutil
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness import DIGITS, INGOT, ROOT, assert_matches, ingot
from tiny_models import FLOAT_INPUT, FLOAT_MODEL, call, dense_model, random_floats, saved


class Bench:
    """A cache of its own, and a compiler that counts its calls."""

    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "cache, 'of' $ours"
        self.builds = self.cache / "builds"
        self.compiler = folder / "my cc"
        self.write_compiler('exec cc "$@"')
        (folder / "tmp").mkdir()
        self.env = {"CC": f"'{self.compiler}'", "INGOT_CACHE": self.cache, "TMPDIR": folder / "tmp"}
        self.x = random_floats(1, 4)

    def write_compiler(self, line):
        self.compiler.write_text(f'#!/bin/sh\necho >> "{self.folder}/calls"\n{line}\n')
        self.compiler.chmod(0o755)

    def calls(self):
        return len((self.folder / "calls").read_text())

    def run(self, seed=0, status=0, **env):
        weights = random_floats(4, 3, seed=seed)
        dense_model(self.folder / "m.onnx", weights)
        saved(self.folder / "x.npy", self.x)
        words = ("run", "m.onnx", "-i", "x.npy", "-o", "out", "--target", "c", "--weights", "file")
        done = ingot(*words, cwd=self.folder, env=self.env | env, status=status)
        if status == 0:
            assert_matches(np.load(self.folder / "out/output_0.npy"), self.x @ weights)
        assert not list((self.folder / "tmp").iterdir())
        assert not list(self.builds.glob("ingot-build-??????"))
        return done.stderr


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_a_second_run_reuses_the_build(bench):
    bench.run()
    bench.x = random_floats(1, 4, seed=5)
    bench.run()
    assert bench.calls() == 1
    assert stat.S_IMODE(bench.builds.stat().st_mode) == 0o700


def test_any_change_builds_anew(bench):
    bench.run()
    bench.run(seed=1)
    bench.run(CFLAGS="-O1 -DWORDS='a b'")
    bench.write_compiler('exec cc -DUPGRADED "$@"')
    bench.run()
    assert bench.calls() == 4


def test_a_stale_weights_file_in_the_working_folder_is_not_used(bench):
    (bench.folder / "m.weights").write_bytes(bytes(4096))
    bench.run(CC="./my\\ cc -O1")
    assert bench.calls() == 1


def test_a_cache_that_others_can_write_is_not_used(bench):
    bench.run()
    bench.builds.chmod(0o777)
    bench.run()
    assert bench.calls() == 2


def test_a_cache_that_others_can_read_is_closed_to_them(bench):
    bench.builds.mkdir(parents=True)
    bench.builds.chmod(0o755)
    bench.run()
    assert stat.S_IMODE(bench.builds.stat().st_mode) == 0o700


@pytest.mark.parametrize("cache", ["off", "m.onnx/not-a-folder"])
def test_running_needs_no_cache(cache, bench):
    bench.run(INGOT_CACHE=cache)
    bench.run(INGOT_CACHE=cache)
    assert bench.calls() == 2


def test_old_entries_go_and_other_files_stay(bench):
    bench.builds.mkdir(mode=0o700, parents=True)
    (bench.builds / "ingot-build-old").mkdir()
    for name in ("program-old", "notes"):
        (bench.builds / name).touch()
        os.truncate(bench.builds / name, 2**31)
    for path in bench.builds.iterdir():
        os.utime(path, (0, 0))
    bench.run()
    left = sorted(path.name for path in bench.builds.iterdir())
    assert (len(left), left[0], "program-old" in left) == (2, "notes", False)


def test_a_missing_or_failing_compiler_is_named(bench):
    assert "'no-such-cc' is missing; `apt install gcc`" in bench.run(status=1, CC="no-such-cc")
    bench.write_compiler("echo 'out of luck' >&2; exit 7")
    assert "my cc failed with status 7\n  out of luck" in bench.run(status=1)
    assert not (bench.folder / "out").exists()


def test_a_program_that_dies_is_reported(bench):
    bench.write_compiler("printf '#!/bin/sh\\nkill $$\\n' > ingot-program; chmod +x ingot-program")
    assert "stopped by a signal: Terminated" in bench.run(status=1)


def test_an_interrupted_build_leaves_nothing(bench):
    bench.write_compiler("kill -TERM $PPID $$")
    assert bench.run(status=-signal.SIGTERM) == ""
    assert list(bench.builds.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("child", ["compiler", "program"])
def test_an_interrupt_for_us_alone_stops_the_child(child, number, bench):
    linger = f'echo $$ > "{bench.folder}/child"; kill -{number} $PPID; exec sleep 900'
    (bench.folder / "linger").write_text(f"#!/bin/sh\n{linger}\n")
    build = f'install "{bench.folder}/linger" ingot-program'
    bench.write_compiler(linger if child == "compiler" else build)
    assert bench.run(status=-number) == ""
    with pytest.raises(ProcessLookupError):
        os.kill(int((bench.folder / "child").read_text()), 0)


def test_a_build_that_fills_the_disk_is_not_kept(bench):
    bench.write_compiler("echo half > ingot-program; echo 'No space left' >&2; exit 1")
    assert "No space left" in bench.run(status=1)
    assert list(bench.builds.iterdir()) == []


@pytest.mark.parametrize("cache", ["off", "-cache; touch oops"])
def test_names_stay_text(cache, bench):
    model, temporary = "-o 'a' \"b\" $(touch oops).onnx", "-t `touch oops`"
    weights = random_floats(4, 3)
    dense_model(bench.folder / model, weights)
    saved(bench.folder / "-x.npy", bench.x)
    (bench.folder / temporary).mkdir()
    env = bench.env | {"INGOT_CACHE": cache, "TMPDIR": temporary}
    ingot("run", f"./{model}", "-i", "./-x.npy", "-o", "./-o '", cwd=bench.folder, env=env)
    assert_matches(np.load(bench.folder / "-o '/output_0.npy"), bench.x @ weights)
    assert not list(bench.folder.rglob("oops"))


def test_eval_builds_once(bench):
    data = ("--data", DIGITS / "test_x.npy", "--labels", DIGITS / "test_y.npy")
    ingot("eval", FLOAT_MODEL, *data, "--target", "c", env=bench.env | {"INGOT_CACHE": "off"})
    assert bench.calls() == 1


def test_runs_can_share_the_cache(bench):
    def verify(_):
        return ingot("verify", FLOAT_MODEL.parent, "--target", "c", env=bench.env).stdout

    with ThreadPoolExecutor(3) as pool:
        assert all("1 passed" in text for text in pool.map(verify, range(3)))
    assert len(list(bench.builds.iterdir())) == 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates an older x86 processor")
@pytest.mark.skipif("sanitize" in os.environ.get("CFLAGS", ""), reason="QEMU cannot run ASan")
def test_an_older_processor_gets_what_it_can_run(tmp_path):
    def emulated(processor):
        return (shutil.which("qemu-x86_64"), "-cpu", processor, INGOT)

    assert '"native": "x86-64"' in call(*emulated("Nehalem"), "targets", "--json")
    assert '"native": "x86-avx2"' in call(*emulated("Haswell"), "targets", "--json")
    words = ("run", FLOAT_MODEL, "-i", FLOAT_INPUT, "-o", tmp_path, "--target", "x86-avx2")
    assert "this processor lacks avx2" in call(*emulated("Nehalem"), *words, status=1)
    words = (*words[:-1], "x86-avx2-vnni")
    assert "this processor lacks avxvnni" in call(*emulated("Haswell"), *words, status=1)


def test_arm_processors_are_told_apart(tmp_path):
    """Only this part of Ingot is built for Arm, since its libraries are not installed for that."""
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "host/processor.h"
        int main(void) {
            const char *const features[] = {"neon", "dotprod", "i8mm", NULL};
            const char *missing = processor_missing_feature(&(Target){.features = features});
            return puts(missing ? missing : "none") < 0;
        }""")
    folders = [f"-I{ROOT / name}" for name in ("include", "src", "runtime")]
    sources = ["main.c", ROOT / "src/host/processor.c", ROOT / "src/system/posix/thread.c"]
    call(
        "aarch64-linux-gnu-gcc", "-static", "-D_GNU_SOURCE", *folders, *sources, "-lm", cwd=tmp_path
    )
    for core, missing in (("cortex-a53", "dotprod"), ("neoverse-n1", "i8mm"), ("max", "none")):
        assert call("qemu-aarch64", "-cpu", core, tmp_path / "a.out").strip() == missing


def test_a_parent_that_ignores_its_children_does_no_harm():
    command = ["env", "--ignore-signal=CHLD", INGOT, "verify", FLOAT_MODEL.parent, "--target", "c"]
    assert "1 passed" in call(*command)
