"""Conformal prediction over arrays. No I/O, no clock."""

from edge.conformal.knn import ConformalKNN

__all__ = ["ConformalKNN"]
