"""The errors that the product raises on purpose. Each message names the cause and the cure."""

import traceback

from usm.credentials import without_credentials


class UsmError(Exception):
    """Something that the user can put right. The command line prints it and exits with 2."""

    def __init__(self, *message: object) -> None:
        super().__init__(*map(without_credentials, message))


class SettingsError(UsmError):
    """A setting is unknown, out of range or at odds with another."""


class DataError(UsmError):
    """A file, or one row of it, cannot be read."""


class EquationError(DataError):
    """An equation cannot be parsed or has no value."""


class ModelError(UsmError):
    """A model folder is missing, damaged or of a newer format."""


class ClusterError(UsmError):
    """The cluster cannot do what was asked of it."""


def describe_error(error: BaseException) -> str:
    """Return the message, with the exception's type unless usm raised it on purpose."""
    return str(error if isinstance(error, UsmError) else without_credentials(repr(error)))


def traceback_of(error: BaseException) -> str:
    return str(without_credentials("".join(traceback.format_exception(error))))
