"""Ingot compiles neural networks ahead of time.

>>> model = ingot.compile("kws.tflite")
>>> scores = model(features)
>>> ingot.compile("kws.tflite", target="cortex-m4", ram="64K").save("firmware")
"""

from ._cases import check, make_case, verify
from ._entry import Entry
from ._errors import BudgetError, Error, ModelError, RunError, UsageError
from ._library import Progress, Report, targets, version
from ._model import Evaluation, Model, Training, compile, run
from ._ports import Port

__version__ = version()
__all__ = [
    "BudgetError",
    "Entry",
    "Error",
    "Evaluation",
    "Model",
    "ModelError",
    "Port",
    "Progress",
    "Report",
    "RunError",
    "Training",
    "UsageError",
    "check",
    "compile",
    "make_case",
    "run",
    "targets",
    "verify",
]
