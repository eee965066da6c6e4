"""The instrument: its measurement cycle, and the service around it."""
