"""The command-line front."""
