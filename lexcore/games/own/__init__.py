"""Rules that users write in Python, compiled into the game loop."""
