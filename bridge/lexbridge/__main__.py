"""Runs the `lexbridge` command as `python -m lexbridge`."""

from lexbridge.cli.app import main

main()
