"""Every ordinary way to save an array gives the same result, and NumPy reads what we write."""

import io
import shutil

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from harness import assert_matches, ingot, run_model
from relay_models import declare, params_bytes
from tiny_models import FLOAT_MODEL, INT8_MODEL, dense_model, identity_model, random_floats, saved

VALUES = random_floats(2, 3, 4)
DTYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64"


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


FORMS = {
    "fortran.npy": npy(np.asfortranarray(VALUES)),
    "big-endian.npy": npy(VALUES.astype(">f4")),
    "big-endian-fortran-double.npy": npy(np.asfortranarray(VALUES.astype(">f8"))),
    "version-2.npy": npy(VALUES, (2, 0)),
    "version-3.npy": npy(VALUES, (3, 0)),
    "python-2.npy": npy(VALUES).replace(b"(2, 3, 4), }   ", b"(2L, 3L, 4L), }"),
    "it's é $x.NPY": npy(VALUES),
    "tensor.PB": numpy_helper.from_array(VALUES).SerializeToString(),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms_of_one_array(name, tmp_path):
    (tmp_path / name).write_bytes(FORMS[name])
    model = identity_model(tmp_path / "m.onnx", VALUES.shape)
    assert np.array_equal(run_model(model, [tmp_path / name], "--target", "c").outputs[0], VALUES)


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [*((dtype, (5,)) for dtype in DTYPES.split()), ("float32", ()), ("int8", (2, 0, 3))],
)
def test_numpy_reads_every_type(dtype, shape, tmp_path):
    array = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
    model = identity_model(tmp_path / "m.onnx", shape, helper.np_dtype_to_tensor_dtype(array.dtype))
    ingot("run", model, "-i", saved(tmp_path / "x.npy", array), "-o", tmp_path, "--target", "c")
    assert_matches(np.load(tmp_path / "output_0.npy"), array)


@pytest.mark.parametrize(
    ("dtype", "values", "lossy"),
    [
        ("int32", [-7, 9], [0, 2**31]),
        ("int32", [-7.0, 9.0], [0, 0.5]),
        ("int32", [-7.0, 9.0], [0, np.nan]),
        ("float32", [-7, 2**24], [0, 2**24 + 1]),
    ],
)
def test_numpys_default_types_convert_if_no_value_changes(dtype, values, lossy, tmp_path):
    model = identity_model(
        tmp_path / "m.onnx", (2,), helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    )
    result = run_model(model, [np.array(values)], "--target", "c")
    assert_matches(result.outputs[0], np.array(values, dtype))
    words = ("-i", saved(tmp_path / "x.npy", np.array(lossy)), "-o", tmp_path)
    assert f"save the data as {dtype}" in ingot("run", model, *words, status=3).stderr


@pytest.mark.parametrize("suffix", [".ONNX", ".TFLITE", ".RELAY", ".PY"])
def test_any_name_and_folder_will_do(suffix, tmp_path):
    """Each model but TFLite's has its weights in a second file."""
    folder = tmp_path / 'it\'s a "模型" $x=é'
    folder.mkdir()
    model, x, options = folder / f"my nét{suffix}", VALUES[0], []
    weights = random_floats(4, 5)
    want = x @ weights
    if suffix == ".ONNX":
        x, want = x[:1], want[:1]
        dense_model(model, weights, save_as_external_data=True, location="wé 'x'.DATA")
    elif suffix == ".TFLITE":
        shutil.copy(INT8_MODEL, model)
        x, want = (np.load(INT8_MODEL.with_name(f"{name}_0.npy")) for name in ("input", "output"))
    elif suffix == ".RELAY":
        model.write_text(f"// mine\nfn ({declare(x=x, w=weights)}) {{ nn.matmul(%x, %w) }}")
        options = ["--params", folder / "wé 'x'.PARAMS"]
        options[1].write_bytes(params_bytes({"w": weights}))
    else:
        want.tofile(folder / "wé 'x'.BIN")
        model.write_text(
            "def f(x):\n  return constant((3, 5), 'float32', \"wé 'x'.BIN\")\n", "utf-8"
        )
    (folder / "in put.NPY").write_bytes(npy(x))
    ingot("run", model, "-i", folder / "in put.NPY", "-o", folder, "--target", "c", *options)
    assert_matches(np.load(folder / "output_0.npy"), want)


def test_bfloat16_is_any_two_byte_element(tmp_path):
    model = identity_model(tmp_path / "m.onnx", VALUES.shape, TensorProto.BFLOAT16)
    values = VALUES.astype(ml_dtypes.bfloat16)
    for form in (values, values.view(np.uint16)):
        assert_matches(run_model(model, [form]).outputs[0], values.view(np.uint16))


def test_a_case_may_have_capitals_anywhere_in_its_names(tmp_path):
    names = {
        "model.onnx": "Model.Onnx",
        "input_0.npy": "INPUT_0.NPY",
        "output_0.npy": "output_0.Npy",
    }
    for name, spelled in names.items():
        (tmp_path / spelled).write_bytes((FLOAT_MODEL.parent / name).read_bytes())
    assert "ok" in ingot("verify", tmp_path, "--target", "c").stdout.lower()
