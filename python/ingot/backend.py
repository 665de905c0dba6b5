"""Ingot as an ONNX backend: `onnx.backend.test.BackendTest(ingot.backend)`."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend.base import Backend, BackendRep, namedtupledict

from . import Model, ModelError, compile, run
from ._ports import Array, stored_dtype

# The newest that the compiler reads; onnx may know newer ones.
_NEWEST_OPSET = 29


class IngotRep(BackendRep):
    """Compiles once, with room for open sizes. Where only an input's values can give a shape, it
    compiles for each call."""

    def __init__(self, model: onnx.ModelProto, options: Mapping[str, Any]) -> None:
        constants = {tensor.name for tensor in model.graph.initializer}
        self._names = [port.name for port in model.graph.input if port.name not in constants]
        self._types = [port.type.tensor_type.elem_type for port in model.graph.output]
        self._results = namedtupledict("Outputs", [port.name for port in model.graph.output])
        self._source, self._options = model.SerializeToString(), options
        self._model: Model | None = None
        # Each call then says what is wrong, if its inputs' values do not help.
        with contextlib.suppress(ModelError):
            self._model = compile(self._source, **options)

    def _outputs(self, inputs: Mapping[str, Array]) -> Any:
        if self._model:
            with contextlib.suppress(ModelError):
                return self._model(**inputs)
        return run(self._source, inputs, **self._options)

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:
        """Takes one array, a sequence of them, or a mapping by name."""
        if not isinstance(inputs, Mapping):
            listed = [inputs] if isinstance(inputs, np.ndarray) else inputs
            inputs = dict(zip(self._names, listed, strict=True))
        outputs = self._outputs({name: np.asarray(value) for name, value in inputs.items()})
        pairs = zip(outputs if isinstance(outputs, tuple) else (outputs,), self._types, strict=True)
        return self._results(*(_as_declared(array, declared) for array, declared in pairs))


def _as_declared(array: Array, declared: int) -> Array:
    """Types that NumPy lacks come as their bits."""
    if not declared or array.dtype.kind != "u":
        return array
    dtype = helper.tensor_dtype_to_np_dtype(declared)
    return array.view(dtype) if stored_dtype(dtype.name) == array.dtype else array


class IngotBackend(Backend):
    """Keywords are options, as for `ingot.compile`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **options: Any) -> IngotRep:
        if not cls.supports_device(device):
            raise ValueError(f"the device is CPU, not {device}; choose a target with target=")
        # ONNX's test runner passes each test's tolerances along.
        return IngotRep(model, {k: v for k, v in options.items() if k not in ("rtol", "atol")})

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Sequence[Any],
        device: str = "CPU",
        outputs_info: Any = None,
        **options: Any,
    ) -> tuple[Any, ...]:
        given = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in given.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        version = options.pop("opset_version", min(onnx.defs.onnx_opset_version(), _NEWEST_OPSET))
        model = helper.make_model(
            helper.make_graph([node], "node", ports, results),
            opset_imports=[helper.make_opsetid("", version)],
        )
        return cls.prepare(model, device, **options).run(given)


is_compatible = IngotBackend.is_compatible
prepare = IngotBackend.prepare
run_model = IngotBackend.run_model
run_node = IngotBackend.run_node
supports_device = IngotBackend.supports_device
