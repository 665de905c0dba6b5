"""The public TensorFlow Lite models, compared with the oracle's outputs and with each layer's."""

import zlib

import pytest
from tensorflow.lite.python import schema_py_generated as schema

from harness import HOST_TARGETS, SHARED, check_case, sample, shared_cases, shared_path

REPORTS, FORMATS = (
    [case for case in shared_cases(group) if (SHARED / case / "model.tflite").exists()]
    for group in ("reports", "formats")
)
# What these write is a view or is folded into the next layer, so it need not exist.
FOLDED = ("PAD", "RESHAPE", "TRANSPOSE")
# Each of these may be fused with the layer before it, which then leaves one tensor for both.
FUSED = ("ADD", "MUL", "SUB")


def check_layers(case, tensors):
    model = schema.Model.GetRootAs((case / "model.tflite").read_bytes()).Subgraphs(0)
    computed = compared = 0
    for line in (case / "tensors.crc32").read_text().splitlines():
        _, operator, index, size, checksum = line.split()
        name = (model.Tensors(int(index)).Name() or b"").decode() or f"tensor_{index}"
        computed += operator not in FOLDED + FUSED
        if name in tensors:
            data = tensors[name].tobytes()
            assert (len(data), zlib.crc32(data)) == (int(size), int(checksum, 16)), line
            compared += operator not in FOLDED
    assert compared >= computed * 2 / 3


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("name", sample(shared_cases("tflite") + REPORTS, 3))
def test_case(name, target):
    case = shared_path(name)
    has_checksums = (case / "tensors.crc32").exists()
    result = check_case(case, "--target", target, dump_tensors=has_checksums)
    if has_checksums:
        check_layers(case, result.tensors)


@pytest.mark.parametrize("target", ["c", pytest.param("native", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", sample(FORMATS, 3))
def test_rarer_operators_and_weights(name, target):
    check_case(shared_path(name), "--target", target)
