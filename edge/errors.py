class EnoseError(Exception):
    """A problem that the user can fix. The message gives the cause and the remedy."""


class Question(EnoseError):
    """It looks like a slip. Confirmed, the same action goes ahead."""


class NotYet(EnoseError):
    """The same action will work in a moment."""
