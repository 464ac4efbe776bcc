"""Independent trials on many cores."""
