"""Every ordinary way to save an array gives the same result, and NumPy reads what we write."""

import io

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from harness import assert_matches, ingot, run_model
from tiny_models import identity_model, random_floats, saved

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


def test_default_integers_suit_a_narrower_input(tmp_path):
    model = identity_model(tmp_path / "m.onnx", (2,), TensorProto.INT32)
    assert_matches(run_model(model, [np.array([-7, 9])]).outputs[0], np.int32([-7, 9]))


def test_bfloat16_is_any_two_byte_element(tmp_path):
    model = identity_model(tmp_path / "m.onnx", VALUES.shape, TensorProto.BFLOAT16)
    values = VALUES.astype(ml_dtypes.bfloat16)
    for form in (values, values.view(np.uint16)):
        assert_matches(run_model(model, [form]).outputs[0], values.view(np.uint16))
