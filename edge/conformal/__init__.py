"""Conformal prediction over arrays. No I/O, no clock."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge.conformal.knn import ConformalKNN

__all__ = ["ConformalKNN"]


def __getattr__(name: str) -> Any:
    """The kernels take half a second to load, and only the paper's method needs them."""
    if name not in __all__:
        raise AttributeError(name)
    from edge.conformal.knn import ConformalKNN

    return ConformalKNN
