"""A population plays games."""
