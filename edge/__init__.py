"""An electronic nose: from a button press to a verdict, and how far to trust it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge.api import Lab

__all__ = ["Lab"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `enose --help` stays quick."""
    if name not in __all__:
        raise AttributeError(name)
    from edge.api import Lab

    return Lab
