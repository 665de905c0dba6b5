"""A pixel that sampling does not read leaves no trace, even an infinite one."""

import numpy as np
import pytest

from onnx_models import check_nodes, floats


def with_infinite_corner():
    x = floats(1, 2, 6, 6)
    x[..., -1, -1] = np.inf
    return x


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample_outside_the_image(mode, tmp_path):
    inputs = {"x": with_infinite_corner(), "grid": floats(1, 8, 8, 2) * 2}
    node = f'y = GridSample <mode = "{mode}", padding_mode = "zeros"> (x, grid)'
    check_nodes(tmp_path, node, inputs, opset=20)


def test_a_box_outside_the_image(tmp_path):
    inputs = {"x": with_infinite_corner(), "boxes": np.float32([[9, 9, 12, 12]])}
    check_nodes(tmp_path, "y = RoiAlign(x, boxes, batch)", inputs, batch=np.int64([0]))
