"""A simulated chamber, and emulators that sit beneath the real vendor libraries."""
