"""The Lab, and the wiring that opens a home, a store and a rig."""
