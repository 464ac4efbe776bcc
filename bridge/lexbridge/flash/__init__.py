"""Putting the firmware and a pin map on a board."""
