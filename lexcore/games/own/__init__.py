"""Rules and whole games that users write in Python, and that lexcore compiles."""
