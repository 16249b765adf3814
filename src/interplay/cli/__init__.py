"""The command line: one thin file per command.

A command imports the library inside its function, so that ``--help`` stays instant.
"""

from interplay.cli.app import main

__all__ = ["main"]
