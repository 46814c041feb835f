"""Runs the command as `python -m heartfuse.cli`."""

from .main import main

main()
