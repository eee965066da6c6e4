"""An electronic nose: from a button press to a verdict, and how far to trust it."""

__version__ = "0.1.0"
