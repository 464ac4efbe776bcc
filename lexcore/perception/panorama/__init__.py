"""The objects that a robot sees in one turn on the spot (Steels)."""
