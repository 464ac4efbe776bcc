"""Poses, and how a robot's own motion adds up to them."""
