import os


class BuildError(RuntimeError):
    """An extension could not be configured or compiled. The message holds the tool's own."""

    __module__ = "opbuilder"

    def __str__(self) -> str:
        # Tools quote sources and paths in any encoding, and a log takes only valid text.
        return os.fsencode(super().__str__()).decode(errors="backslashreplace")
