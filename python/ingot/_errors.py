"""An exception for each way in which the library fails."""


class Error(Exception):
    """The message says where, what is wrong, and what to do about it."""

    status = 1
    """The command line's exit status for the same failure."""


class RunError(Error, RuntimeError):
    """Wrong results, a missing or failed tool, or a failed write."""


class UsageError(Error, ValueError):
    """A bad option, or inputs that are not the model's."""

    status = 2


class ModelError(Error, ValueError):
    """A missing, damaged or unsupported model or tensor, or data that the model rejects."""

    status = 3
    _run_status = 0  # what the code returned, if it ran in this process
    _needed = 0  # the value of a size that the data put outside its bounds


class BudgetError(Error):
    """No plan fits `ram` or `flash`."""

    status = 4


BY_STATUS = {kind.status: kind for kind in (RunError, UsageError, ModelError, BudgetError)}
