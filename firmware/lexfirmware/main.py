"""Starts the lexcore firmware. `lexbridge flash` kept any earlier main.py as main_backup*.py."""

from lexfirmware.start import main

main()  # Under any name: Pololu's start-up menu imports this file.
