"""What robots need in every frame. None of it waits for Numba to load, or to compile."""
