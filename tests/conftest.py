import os
import signal
import sys
from collections import Counter

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("PYTHON", sys.executable)  # it has NumPy, for the target script
# A shell has background jobs ignore this, and the commands that we interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
pytest.register_assert_rewrite("harness")


@pytest.fixture(scope="session", autouse=True)
def shared_builds(tmp_path_factory):
    """Keep the suite's builds out of the user's own cache, and do no part of one twice."""
    from toolchains import LEAN_INTRINSICS  # it imports harness, which must be registered first

    own = tmp_path_factory.getbasetemp()
    of_all_workers = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INGOT_CACHE", str(of_all_workers / "cache"))
        patch.setenv("CC", os.environ.get("CC", f"cc {LEAN_INTRINSICS}"))
        patch.setenv("OBJCACHE", "ccache")  # for Verilator's own library
        yield


@pytest.fixture(scope="module")
def plain_compiler():
    """For code that is loaded into this process, which has no sanitizer's runtime."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("CFLAGS", raising=False)
        yield


# To keep within its time, `make test` takes every Nth case of these. The others count as slow.
THINNED = {
    "test_firmware.py::test_case": 3,
    "test_format_cases.py::test_case": 3,
    "test_kernels.py::test_float_kernels": 3,
    "test_onnx_suite.py::test_node": 8,
    "test_onnx_suite.py::test_older": 4,
    "test_tflite_cases.py::test_case": 3,
    "test_tflite_keras.py::test_layers": 3,
    "test_tflite_operators.py::test_operators": 3,
    "test_train_gradients.py::test_every_gradient": 3,
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = Counter()
    for item in items:
        name = f"{item.path.name}::{item.originalname}"
        # clang takes long over each, and test_wasm.py has a quick sample.
        if hasattr(item, "callspec") and str(item.callspec.params.get("target")) == "wasm":
            item.add_marker(pytest.mark.slow)
            continue
        if seen[name] % THINNED.get(name, 1):
            item.add_marker(pytest.mark.slow)
        seen[name] += 1
