"""The `vodet` command: argument parsing and printing."""
