"""Drives the pinned `openfold3` package. Runs in its environment, by scripts/in_reference.py."""
