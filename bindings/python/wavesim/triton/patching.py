"""Replaces attributes of other packages for as long as a session lasts."""

from __future__ import annotations

from contextlib import ExitStack


def patch(patches: ExitStack, owner: object, name: str, replacement: object) -> None:
    """What this version of the owner doesn't have, it doesn't get."""
    if hasattr(owner, name):
        patches.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, replacement)
