"""Output is whole or untouched, wherever a full disk or an interrupt strikes."""

import itertools
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ROOT, ingot
from tiny_models import STRICT, call, contents, dense_model, random_floats, subtract_model


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    call("cc", *STRICT, "-shared", "-fPIC", ROOT / "tests/programs/faults.c", "-o", library)
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": sanitizer}


@pytest.mark.parametrize("number", [0, signal.SIGINT, signal.SIGTERM])
def test_a_fault_at_any_moment(number, faults, tmp_path):
    """The new model replaces three files and adds a fourth."""
    old, new, out = (tmp_path / name for name in ("old", "new", "out"))
    ingot("compile", subtract_model(tmp_path / "m.onnx"), "-o", old)
    words = ("compile", dense_model(tmp_path / "m.onnx", random_floats(4, 3)), "--weights", "file")
    ingot(*words, "-o", new)
    for at in itertools.count(1):
        shutil.copytree(old, out)
        env = faults | {"FAULT_AT": at, "FAULT_SIGNAL": int(number)}
        done = ingot(*words, "-o", out, env=env, status=None)
        if done.returncode == 0:
            break
        assert done.returncode == (-number or 1)
        assert number or "No space left on device" in done.stderr
        assert contents(out) == contents(new if number else old)
        shutil.rmtree(out)
    assert at > len(contents(new))
    assert contents(out) == contents(new)


def variants(folder, target):
    """Two commands whose files have the same names, and what each writes."""
    for seed, columns in enumerate((3, 5)):
        (folder / str(seed)).mkdir()
        model = dense_model(folder / f"{seed}/m.onnx", random_floats(400, columns, seed=seed))
        words = ("compile", model, "--target", target, "--weights", "file", "-o")
        ingot(*words, folder / f"{seed}/out")
        yield words, contents(folder / f"{seed}/out")


@pytest.mark.parametrize("target", ["c", "script", "calyx"])
def test_a_killed_compilation_leaves_no_mixed_set(target, faults, tmp_path):
    (before, old), (words, new) = variants(tmp_path, target)
    out = tmp_path / "out"
    for at in itertools.count(1):
        ingot(*before, out)
        assert contents(out) == old
        env = faults | {"FAULT_AT": at, "FAULT_SIGNAL": int(signal.SIGKILL)}
        if ingot(*words, out, env=env, status=None).returncode == 0:
            break
        left = {name: contents(out)[name] for name in old if name != "m.json"}
        whole = {name: text for name, text in left.items() if b"Ingot was stopped" not in text}
        assert whole.items() <= old.items() or whole.items() <= new.items()
    assert at > 2 * len(new)


def test_two_compilations_at_once_take_turns(tmp_path):
    commands, results = zip(*variants(tmp_path, "c"), strict=True)
    with ThreadPoolExecutor(8) as pool:
        for _ in range(10):
            list(pool.map(lambda words: ingot(*words, tmp_path / "out"), commands * 4))
            assert contents(tmp_path / "out") in results


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "m.c")
    done = ingot("compile", subtract_model(tmp_path / "m.onnx"), "-o", tmp_path, status=1)
    assert "m.c: error: cannot write there" in done.stderr
    assert (tmp_path / "m.c").is_fifo()
