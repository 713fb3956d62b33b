class BuildError(RuntimeError):
    """An extension could not be configured or compiled. The message holds the tool's own."""

    __module__ = "opbuilder"
