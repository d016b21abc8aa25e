"""What wavesim raises, and warns of."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wavesim.results import Result


class InputError(ValueError):
    """Code can't be read, or a launch or a setting is wrong. The command would exit with 2."""


class KernelFault(RuntimeError):
    """A kernel has an error, or a launch did not reach its end. Its text is the diagnostic."""

    def __init__(self, text: str, result: Result | None = None) -> None:
        super().__init__(text)
        self.result = result


class KernelWarning(UserWarning):
    """A kernel that Triton has launched has a warning, or could not be checked completely."""
