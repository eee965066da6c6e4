"""Central storage: collects what units send, and acknowledges what it has committed."""
