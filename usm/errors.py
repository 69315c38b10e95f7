"""The errors that the product raises on purpose. Each message names the cause and the cure."""


class UsmError(Exception):
    """Something that the user can put right. The command line prints it and exits with 2."""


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
