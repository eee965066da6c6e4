"""Install, launch and update a unit. Standard library only, because it outlives any release."""

VERSION = 1  # a release may demand a newer one


class DeployError(Exception):
    """Something was refused, and nothing is harmed. The message says why."""
