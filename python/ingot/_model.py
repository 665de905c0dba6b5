"""A compiled model."""

import copy
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from numpy.typing import ArrayLike

from ._code import Block, Code
from ._errors import UsageError
from ._library import FilePath, Handle, Report, c_tensor
from ._ports import Array, arrangement, conform, ports_of
from ._request import Data, Origin, Request, Source, Watcher, settled


def compile(model: Source, /, **options: Any) -> "Model":
    """Compiles a file, its bytes or an onnx.ModelProto.

    The keywords are the command line's options, with _ for -: target="cortex-m4", ram="64K",
    dim={"batch": 1}, shape={"image": (1, 3, 224, 224)}, quantize=samples, no_winograd=True.
    """
    handle = Request(settled(model), options).open()
    handle.set_switch("keep-model")
    return Model(Origin(handle), bool(options.get("io")))


def run(model: Source, inputs: Data, /, **options: Any) -> Any:
    """Compiles and runs once, as `ingot run` does: the inputs fix any open sizes, and any operand
    that determines a shape. Returns an array, or a tuple for several outputs."""
    return _one_or_several(_run_once(Request(settled(model), options).open(inputs)))


def _run_once(handle: Handle) -> tuple[Array, ...]:
    handle.call("run")
    return handle.outputs()


def _one_or_several(outputs: list[Array] | tuple[Array, ...]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


@dataclass(frozen=True)
class Evaluation:
    accuracy: float
    """The share of right answers, from 0 to 1."""
    outputs: tuple[Array, ...]
    """Each with the samples along its first axis."""
    report: Report


@dataclass(frozen=True)
class Training:
    model: "Model"
    """The same model and options, with the trained weights."""
    checkpoint: bytes
    """What `ingot train` writes, and the option `checkpoint` takes."""
    report: Report
    """Its `epochs` has each one's loss and accuracy."""


class Model:
    """What `compile` returns. Call it to run it, from any number of threads."""

    def __init__(self, origin: Origin, quantizes: bool) -> None:
        self._origin = origin
        self._handle = origin.open() if origin.checkpoint else origin.handle
        self._handle.call("compile")
        self._files = self._handle.files()
        self.report = self._handle.report()
        self.inputs = ports_of(self.report["inputs"])
        self.outputs = ports_of(self.report["outputs"])
        self._quantizes = quantizes
        self._has_state = self.report["state_bytes"] > 0
        self._lock = threading.RLock()
        self._code: Code | None = None
        self._state: Block | None = None
        self._is_foreign = False
        self._arrangers: dict[tuple[object, ...], Callable[[Any], Any]] = {}

    def __repr__(self) -> str:
        return "<ingot.Model {name} for {target}: {macs:,} MACs, {ram:,} bytes of RAM>".format(
            **self.report, ram=self.report["arena_bytes"] + self.report["state_bytes"]
        )

    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        """Returns a new array, or a tuple for several outputs. The first call builds the code."""
        if named or len(inputs) != len(self.inputs):
            form = (len(inputs), *named)
            if form not in self._arrangers:
                self._arrangers[form] = self._arranger(len(inputs), named)
            inputs = self._arrangers[form]((*inputs, *named.values()))
        if self._has_state:
            with self._lock:
                code, state = self._code_and_state()
                return _one_or_several(code.call(inputs, state.address))
        loaded = self._code or self._load()
        return _one_or_several(loaded.call(inputs, None) if loaded else self._run_elsewhere(inputs))

    def _arranger(self, unnamed: int, named: Collection[str]) -> Callable[[Any], Any]:
        order = arrangement(self.inputs, unnamed, named)
        return tuple if order == sorted(order) else itemgetter(*order)

    def _load(self) -> Code | None:
        """None if the code is for another processor, or for hardware."""
        with self._lock:
            try:
                if not self._code and not self._is_foreign:
                    self._code = Code(self._handle, self.inputs, self.outputs, self._quantizes)
            except UsageError:
                self._is_foreign = True
            return self._code

    def _run_elsewhere(self, inputs: tuple[ArrayLike, ...]) -> tuple[Array, ...]:
        pairs = zip(self.inputs, inputs, strict=True)
        arrays = tuple(conform(port, array, self._quantizes) for port, array in pairs)
        return _run_once(self._origin.open(arrays))

    def _code_and_state(self) -> tuple[Code, Block]:
        code = self._code or self._load()
        if not code:
            raise UsageError(
                f"error: state cannot last between calls on the target {self.report['target']}\n"
                "  help: use the target native, or ingot.run for one step from a reset state"
            )
        self._state = self._state or code.new_state()
        return code, self._state

    @property
    def state(self) -> bytes:
        """What lasts from one call to the next. Assign an earlier value to go back to it."""
        with self._lock:
            return self._code_and_state()[1].bytes.tobytes() if self._has_state else b""

    @state.setter
    def state(self, saved: bytes) -> None:
        size = self.report["state_bytes"]
        if len(saved) != size:
            raise UsageError(f"error: this model's state is {size} bytes, not {len(saved)}")
        with self._lock:
            if size:
                self._code_and_state()[1].bytes.data[:] = saved

    def reset(self) -> None:
        """Starts a new stream."""
        with self._lock:
            if self._code and self._state:
                self._code.reset(self._state)

    def stream(self) -> "Model":
        """The same code with a new state of its own, for a second stream at the same time."""
        self._load()
        other = copy.copy(self)
        other._lock, other._state = threading.RLock(), None
        return other

    @property
    def files(self) -> dict[str, bytes]:
        """The generated code and its report, by name."""
        return {name: bytes(contents) for name, contents in self._files.items()}

    def save(self, folder: FilePath, *, force: bool = False) -> None:
        """Writes all the files or none, as `ingot compile` does. `force` is its --force."""
        self._handle.write("write_files", folder, force)

    def profile(self, inputs: Data = ()) -> Report:
        """The report with each layer's measured cost, on these inputs or on made-up ones."""
        handle = self._origin.open(inputs)
        handle.call("profile")
        return handle.report()

    def evaluate(
        self, data: Data, labels: ArrayLike, *, progress: Watcher | None = None
    ) -> Evaluation:
        """Accuracy over samples that lie along the first axis, measured on the model's target."""
        handle = self._origin.open(data, progress=progress)
        handle.call("eval", c_tensor(labels))
        report = handle.report()
        return Evaluation(report["accuracy"], handle.outputs(), report)

    def train(
        self,
        data: Data,
        labels: ArrayLike,
        *,
        scheme: FilePath | None = None,
        loss: str | None = None,
        epochs: int | None = None,
        rate: float | None = None,
        progress: Watcher | None = None,
    ) -> Training:
        """Trains on the model's target, and leaves this model as it is. `scheme` is "last",
        "bias", "all", "auto" or a file; `loss` is "cross-entropy" or "squared-error"."""
        given = {"train": scheme, "loss": loss, "epochs": epochs, "rate": rate}
        handle = self._origin.open(data, **given, progress=progress)
        handle.call("train", c_tensor(labels))
        (checkpoint,) = map(bytes, handle.files().values())
        trained = Model(Origin(self._origin.handle, checkpoint), self._quantizes)
        return Training(trained, checkpoint, handle.report())
