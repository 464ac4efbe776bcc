"""Measures of a lexicon: its information, its structure, and its use for finding places."""
