"""Times ensembles of trees beside ONNX Runtime, and measures them on a Cortex-M4.

usage: PYTHONPATH=python python bench/trees.py [FOLDER], with bench/trees-requirements.txt installed
The models are trained once, and kept in FOLDER."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import skl2onnx
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import ingot

FEATURES, TRAINING_ROWS, TIMED_ROWS, ROUNDS = 30, 10000, 1000, 9
ROWS, LABELS = make_classification(
    TRAINING_ROWS + TIMED_ROWS, FEATURES, n_informative=12, n_classes=3, random_state=0
)
TRAINING, TIMED = np.split(ROWS.astype(np.float32), [TRAINING_ROWS])
CLASSES = LABELS[:TRAINING_ROWS]
INPUTS = [("X", FloatTensorType([None, FEATURES]))]


def forest(trees: int, depth: int | None) -> Any:
    model = RandomForestClassifier(trees, max_depth=depth, random_state=0).fit(TRAINING, CLASSES)
    return skl2onnx.to_onnx(model, TRAINING[:1], options={"zipmap": False})


def boosted() -> Any:
    model = xgboost.XGBClassifier(n_estimators=300, max_depth=6, learning_rate=0.1, n_jobs=1)
    return onnxmltools.convert_xgboost(model.fit(TRAINING, CLASSES == 0), initial_types=INPUTS)


def leafwise() -> Any:
    model = lightgbm.LGBMClassifier(n_estimators=100, verbose=-1, n_jobs=1).fit(TRAINING, CLASSES)
    return onnxmltools.convert_lightgbm(model, initial_types=INPUTS, zipmap=False)


MODELS: dict[str, Callable[[], Any]] = {
    "Random forest, 100 full trees": lambda: forest(100, None),
    "Random forest, 20 trees of depth 8": lambda: forest(20, 8),
    "XGBoost, 300 trees of depth 6": boosted,
    "LightGBM, 300 trees of 31 leaves": leafwise,
}


def microseconds(runners: list[Callable[[Any], Any]], batches: list[Any]) -> list[float]:
    """For a batch. The rows differ, as in real use: a processor learns the branches of one."""
    times: list[list[float]] = [[] for _ in runners]
    for _ in range(ROUNDS):
        for runner, own in zip(runners, times, strict=True):
            start = time.process_time()
            for batch in batches:
                runner(batch)
            own.append((time.process_time() - start) / len(batches) * 1e6)
    return [statistics.median(own) for own in times]


def compare(path: Path, rows: int) -> list[str]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    model = ingot.compile(path, shape={"X": (rows, FEATURES)})
    batches = np.split(TIMED, TIMED_ROWS // rows)
    for batch in batches:
        for got, want in zip(model(batch), session.run(None, {"X": batch}), strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)
    times = microseconds([model, lambda batch: session.run(None, {"X": batch})], batches)
    return [f"{each:,.{1 if rows == 1 else 0}f} µs" for each in times]


def on_cortex_m4(path: Path) -> list[str]:
    model = ingot.compile(path, shape={"X": (1, FEATURES)}, target="cortex-m4")
    report = model.profile(TIMED[:1])
    return [f"{report[field]:,}" for field in ("flash_bytes", "instructions")]


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "build/trees")
    folder.mkdir(parents=True, exist_ok=True)
    print("| Model | 1 row | ONNX Runtime | 1,000 rows | ONNX Runtime ", end="")
    print("| Cortex-M4 flash bytes | Instructions |\n|---|--:|--:|--:|--:|--:|--:|")
    for number, (name, export) in enumerate(MODELS.items()):
        path = folder / f"trees_{number}.onnx"
        if not path.exists():
            path.write_bytes(export().SerializeToString())
        cells = [name, *compare(path, 1), *compare(path, TIMED_ROWS), *on_cortex_m4(path)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
