"""Lets `python -m percept` run the command."""

from percept.cli import main

main()
