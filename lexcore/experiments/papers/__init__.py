"""The papers' own experiments, beside their published values."""
