"""The errors that reach users as one plain message."""


class InputError(ValueError):
    """Input that cannot be used. The message names the file and the cause."""


class Unwanted(InputError):
    """Nobody waits for this work any more."""


class TrainingDiverged(RuntimeError):
    """The loss or the weights stopped being finite."""


def brief(error: BaseException) -> str:
    """An error from code that is not ours, in one line."""
    first_line = next(iter(str(error).strip().splitlines()), "")
    return f"{type(error).__name__}: {first_line[:200]}".removesuffix(": ")
