"""What the fuzzers in tests/fuzz found stays mended."""

from harness import refusal
from tiny_models import identity_model


def test_calyx_spells_out_no_endless_input(tmp_path):
    model = identity_model(tmp_path / "m.onnx", (2**30,))
    assert "the limit for Calyx" in refusal(model, "--target", "calyx")
