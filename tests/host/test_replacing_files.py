"""No command loses a file of the user's, and Ingot's own files are replaced and tidied away."""

import os
import shutil

import numpy as np
import pytest
from onnx.helper import make_node

import ingot as module
from harness import DIGITS, ROOT, assert_matches, ingot, report_of
from tiny_models import (
    FLOAT_CASE,
    FLOAT_INPUT,
    FLOAT_MODEL,
    INT8_INPUT,
    INT8_MODEL,
    dense_model,
    random_floats,
    save_model,
    saved,
)

DATA = ("--data", DIGITS / "test_x.npy", "--labels", DIGITS / "test_y.npy", "--target", "c")
TRAIN = ("train", FLOAT_MODEL, *DATA, "--train", "last", "--epochs", 1)
RUN = ("run", FLOAT_MODEL, "-i", FLOAT_INPUT, "--target", "c")
# Any command that gets as far as building code fails with another status.
NO_COMPILER = {"CC": "false", "INGOT_CACHE": "off"}


def tree(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def refused(folder, *words, why):
    before = tree(folder)
    message = ingot(*words, cwd=folder, env=NO_COMPILER, status=2).stderr
    assert why in message
    assert tree(folder) == before


def dense(folder, seed=0, **options):
    return dense_model(folder / "m.onnx", random_floats(40, 30, seed=seed), **options)


@pytest.mark.parametrize("spelling", ["m.tflite", "./sub/../m.tflite", "soft", "hard"])
@pytest.mark.parametrize(
    "words",
    [
        ("inspect", "--html"),
        ("profile", "--html"),
        ("compile", "-o", "out", "--depfile"),
        ("profile", "--target", "rtl", "--waveform"),
    ],
)
def test_the_model_is_never_replaced(tmp_path, words, spelling):
    model = shutil.copy(INT8_MODEL, tmp_path / "m.tflite")
    (tmp_path / "sub").mkdir()
    (tmp_path / "soft").symlink_to("m.tflite")
    os.link(model, tmp_path / "hard")
    refused(tmp_path, *words, spelling, "m.tflite", "--force", why="reads that file")


def test_nor_is_any_other_file_that_was_read(tmp_path):
    dense(tmp_path, save_as_external_data=True, location="m.weights")
    x = saved(tmp_path / "output_0.npy", random_floats(1, 40))
    for words in (
        ("compile", "m.onnx", "--weights", "file", "-o", "."),
        ("inspect", "m.onnx", "--html", "m.weights"),
        ("inspect", "m.onnx", "--quantize", x, "--html", x),
        ("profile", "m.onnx", "--quantize", x, "--target", "rtl", "--waveform", "m.weights"),
        ("run", "m.onnx", "-i", x, "-o", "."),
    ):
        refused(tmp_path, *words, "--force", why="reads that file")


def test_a_script_keeps_its_weights(tmp_path):
    weights, x = random_floats(40, 30), saved(tmp_path / "x.npy", random_floats(1, 40, seed=1))
    ingot("compile", dense(tmp_path), "--target", "script", "-o", tmp_path / "s")
    words = ("compile", "s/m.py", "-o", "s")
    refused(tmp_path, *words, "--weights", "file", "--force", why="reads that file")
    ingot(*words, cwd=tmp_path)
    assert {"m.c", "m.py", "m.weights", "ingot_script.py"} < set(tree(tmp_path / "s"))
    ingot("run", "s/m.py", "-i", x, "-o", "out", "--target", "c", cwd=tmp_path)
    assert_matches(np.load(tmp_path / "out/output_0.npy"), np.load(x) @ weights)


def test_an_edited_script_keeps_its_weights_or_refuses_those_of_c(tmp_path):
    ingot("compile", dense(tmp_path), "--target", "script", "-o", tmp_path)
    with (tmp_path / "m.py").open("a") as script:
        script.write("# tuned\n")
    words = ("compile", "m.onnx", "--weights", "file", "-o", ".")
    refused(tmp_path, *words, why="belongs to the edited m.py")
    ingot(*words, "--force", cwd=tmp_path)
    assert "packed for generated code" in ingot("inspect", tmp_path / "m.py", status=3).stderr


COMPILE = ("compile", INT8_MODEL, "--name", "m", "-o", ".", "--target")
WRITERS = {
    "m.py": (*COMPILE, "script"),
    "ingot_script.py": (*COMPILE, "script"),
    "m.c": (*COMPILE, "c"),
    "m.h": (*COMPILE, "c"),
    "m.json": (*COMPILE, "c"),
    "m.weights": (*COMPILE, "c", "--weights", "file"),
    "m.d": (*COMPILE, "c", "--depfile", "m.d"),
    "m.cu": (*COMPILE, "cuda-sm80"),
    "m.data": (*COMPILE, "calyx"),
    "m_testbench.sv": (*COMPILE, "rtl"),
    "CMakeLists.txt": (*COMPILE, "c", "--package", "cmake"),
    "library.properties": (*COMPILE, "c", "--package", "arduino"),
    "zephyr/module.yml": (*COMPILE, "c", "--package", "zephyr"),
    "page.html": ("inspect", INT8_MODEL, "--html", "page.html"),
    "index.json": (*RUN, "-o", "out", "--dump-tensors", "."),
    "output_0.npy": (*RUN, "-o", "."),
    "model.checkpoint": (*TRAIN, "-o", "."),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_of_the_users_needs_force(tmp_path, name):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_text('{\n  "mine": "kept.npy"\n}\n')
    refused(tmp_path, *WRITERS[name], why=f"{name}: error: this file is not known")
    ingot(*WRITERS[name], "--force", cwd=tmp_path)
    assert b'"mine"' not in path.read_bytes()


@pytest.mark.parametrize("name", sorted(set(WRITERS) - {"output_0.npy", "model.checkpoint"}))
def test_so_does_one_that_the_user_has_edited(tmp_path, name):
    for _ in range(2):
        ingot(*WRITERS[name], cwd=tmp_path)
    with (tmp_path / name).open("a") as file:
        file.write("mine\n")
    refused(tmp_path, *WRITERS[name], why=f"{name}: error")


def test_a_link_needs_force(tmp_path):
    (tmp_path / "m.c").symlink_to("elsewhere.c")
    refused(tmp_path, *WRITERS["m.c"], why="this is a link")


def test_a_source_is_known_without_its_report(tmp_path):
    words = ("--weights", "file", "-o", tmp_path)
    for seed in range(2):
        ingot("compile", dense(tmp_path, seed), *words)
        (tmp_path / "m.json").unlink()
    source = tmp_path / "m.c"
    source.write_text(source.read_text().replace("#include <math.h>", "#include <tgmath.h>"))
    refused(tmp_path, "compile", "m.onnx", *words, why="has changed")


def test_two_files_cannot_share_a_name(tmp_path):
    refused(tmp_path, *WRITERS["m.c"], "--depfile", "./m.h", why="two of the command's files")


@pytest.mark.parametrize("option", ["--json", "--target=c", "-h", "--"])
def test_an_option_is_not_taken_for_a_value(tmp_path, option):
    refused(tmp_path, "inspect", INT8_MODEL, "--html", option, why="not another option")
    refused(tmp_path, "compile", INT8_MODEL, "-o", option, why="not another option")
    ingot("inspect", INT8_MODEL, f"--html={option}", cwd=tmp_path)
    assert set(tree(tmp_path)) == {option}


def test_a_stored_answer_stays(tmp_path):
    case = shutil.copytree(FLOAT_CASE, tmp_path / "case")
    refused(tmp_path, *RUN, "-o", case, why="stored answer")
    refused(tmp_path, "eval", FLOAT_MODEL, *DATA, "-o", case, why="stored answer")
    # Also one that Ingot once gave.
    ingot(*RUN, "-o", case, "--force")
    ingot(*RUN, "-o", case)
    before, x = tree(case), saved(tmp_path / "x.npy", np.load(FLOAT_INPUT) / 2)
    ingot("run", FLOAT_MODEL, "-i", x, "--target", "c", "-o", case, status=2)
    ingot("eval", FLOAT_MODEL, *DATA, "-o", case, status=2)
    assert tree(case) == before


def test_so_does_an_array_that_numpy_saved(tmp_path):
    saved(tmp_path / "x.npy", np.load(FLOAT_INPUT))
    saved(tmp_path / "output_0.npy", np.load(FLOAT_CASE / "output_0.npy"))
    refused(tmp_path, *RUN, "-o", ".", why="not known")


def test_a_run_replaces_and_removes_the_results_of_the_last(tmp_path):
    nodes = [make_node("Neg", ["x"], ["negative"]), make_node("Abs", ["x"], ["size"])]
    model = save_model(tmp_path / "two.onnx", nodes, {"x": (3,)}, ["negative", "size"])
    x, results = saved(tmp_path / "x.npy", random_floats(3)), ("--dump-tensors", "tensors")
    used, fresh = tmp_path, tmp_path / "fresh"
    ingot("run", model, "-i", x, "--target", "c", "-o", ".", *results, cwd=used)
    ingot(*RUN, "-o", ".", *results, cwd=used)
    assert not (used / "output_1.npy").exists()
    assert_matches(np.load(used / "output_0.npy"), np.load(FLOAT_CASE / "output_0.npy"))
    fresh.mkdir()
    ingot(*RUN, "-o", ".", *results, cwd=fresh)
    assert tree(used / "tensors") == tree(fresh / "tensors")


def test_a_second_training_keeps_the_first_checkpoint(tmp_path):
    ingot(*TRAIN, "-o", tmp_path)
    refused(tmp_path, *TRAIN, "-o", ".", why="earlier training")
    again = ("--checkpoint", "model.checkpoint", "--force")
    refused(tmp_path, *TRAIN, "-o", ".", *again, why="reads that file")
    # What `train` prints lists the checkpoint, but is no report of a compilation.
    printed = ingot(*TRAIN, "-o", tmp_path, "--force", "--json").stdout
    (tmp_path / "model.json").write_text(printed)
    ingot("compile", FLOAT_MODEL, "-o", tmp_path, "--force")
    assert (tmp_path / "model.checkpoint").exists()


FORMS = [
    ("c", "--weights", "file"),
    ("c",),
    ("script",),
    ("c", "--package", "zephyr", "--weights", "file"),
    ("rtl",),
    ("c", "--package", "arduino"),
    ("cuda-sm80", "--weights", "file"),
    ("calyx",),
    ("c", "--package", "cmake"),
    ("c",),
]


def test_compiling_again_leaves_only_the_new_files(tmp_path):
    (tmp_path / "m.txt").write_text("notes")
    for form in FORMS:
        report = report_of(*COMPILE, *form, cwd=tmp_path)
        assert set(tree(tmp_path)) == {*report["files"], "m.json", "m.txt"}
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_the_files_of_another_name_stay(tmp_path):
    ingot("compile", INT8_MODEL, "--name", "other", "--target", "script", "-o", tmp_path)
    others = tree(tmp_path)
    for target in ("script", "c"):
        ingot(*COMPILE, target, cwd=tmp_path)
    assert others.items() < tree(tmp_path).items()


def test_a_report_cannot_have_a_file_outside_its_folder_removed(tmp_path):
    out, outside = tmp_path / "out", tmp_path / "m.data"
    out.mkdir()
    ingot(*COMPILE, "calyx", cwd=out)
    shutil.copy(out / "m.data", outside)
    (out / "m.json").write_text((out / "m.json").read_text().replace('"m.data"', '"../m.data"'))
    ingot(*COMPILE, "c", "--force", cwd=out)
    assert outside.exists()


def released(folder):
    """What version 0.1.0 wrote for the commands in that folder's README, in a new checkout."""
    shutil.copytree(ROOT / "tests/stored/written_by_0_1", folder, copy_function=shutil.copy)
    for path in folder.rglob("*.stored"):
        os.utime(path.rename(path.with_suffix("")), (1e9, 1e9))
    return folder


def test_the_files_of_version_0_1_are_replaced(tmp_path):
    folder = released(tmp_path / "old")
    model = dense_model(tmp_path / "m.onnx", random_floats(2, 2, seed=5))
    x = saved(tmp_path / "x.npy", random_floats(1, 2, seed=6))
    for words in (
        ("compile", "-o", "c", "--depfile", "c/m.d"),
        ("compile", "-o", "arduino", "--package", "arduino"),
        ("run", "-i", x, "-o", "run", "--dump-tensors", "run/tensors"),
        ("inspect", "--html", "page.html"),
    ):
        ingot(*words, model, "--target", "c", cwd=folder)
    assert set(tree(folder / "c")) == {"m.c", "m.h", "m.json", "m.d"}
    want = np.load(x) @ random_floats(2, 2, seed=5)
    assert_matches(np.load(folder / "run/output_0.npy"), want)


def test_also_with_their_tensors_beside_their_outputs(tmp_path):
    out = released(tmp_path / "old") / "run/tensors"
    shutil.copy2(out.parent / "output_0.npy", out)
    model = dense_model(tmp_path / "m.onnx", random_floats(2, 2))
    x = saved(tmp_path / "x.npy", random_floats(1, 2, seed=6))
    ingot("run", model, "-i", x, "--target", "c", "-o", out, "--dump-tensors", out)
    assert_matches(np.load(out / "output_0.npy"), np.load(x) @ random_floats(2, 2))


def test_unless_they_have_been_edited(tmp_path):
    folder = released(tmp_path / "old")
    with (folder / "arduino/library.properties").open("a") as manifest:
        manifest.write("url=mine\n")
    words = ("compile", dense(tmp_path), "--target", "c", "--package", "arduino", "-o", "arduino")
    refused(folder, *words, why="has changed")


def test_a_waveform_replaces_only_a_waveform(tmp_path):
    words = ("run", INT8_MODEL, "-i", INT8_INPUT, "--target", "rtl", "--lanes", "2x2", "-o", "out")
    (tmp_path / "run.vcd").write_text("mine")
    refused(tmp_path, *words, "--waveform", "run.vcd", why="not known")
    ingot(*words, "--waveform", "run.vcd", "--force", cwd=tmp_path)
    ingot(*words, "--waveform", "run.vcd", cwd=tmp_path)


def test_python_follows_the_rule(tmp_path):
    path = dense(tmp_path)
    model = module.compile(path, target="c")
    with pytest.raises(module.UsageError, match="reads that file"):
        model.report.save_html(path, force=True)
    with pytest.raises(module.UsageError, match="reads that file"):
        model.profile().save_html(path, force=True)
    for _ in range(2):
        (tmp_path / "m.c").write_text("mine")
        with pytest.raises(module.UsageError, match="not known"):
            model.save(tmp_path)
        model.save(tmp_path, force=True)
        assert (tmp_path / "m.c").read_bytes() == model.files["m.c"]
    (tmp_path / "m.c").write_text("mine")
    module.compile(path, target="c", force=True).save(tmp_path)
    assert (tmp_path / "m.c").read_bytes() == model.files["m.c"]
