"""Operators and weights that came after TensorFlow 2.19, or that few exporters write."""

import zlib

import pytest

from litert_samples import GROUPS
from tflite_builder import LiteRTOracle, Model, check_model


def model_of(group, seed):
    model = Model([seed, zlib.crc32(group.encode())])
    for function in GROUPS[group]:
        function(model.main)
    return model


@pytest.mark.parametrize("group", GROUPS)
def test_group(group, tmp_path):
    check_model(model_of(group, 0), tmp_path, ["native"], LiteRTOracle)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["native", "c", "script", "cortex-m4"])
@pytest.mark.parametrize("group", GROUPS)
def test_group_with_other_seeds(group, target, tmp_path):
    check_model(model_of(group, zlib.crc32(target.encode())), tmp_path, [target], LiteRTOracle)
