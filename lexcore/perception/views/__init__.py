"""What an agent sees at one row of a recording."""
