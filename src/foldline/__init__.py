"""Foldline: fast, qualified structure prediction."""

__version__ = "0.1.0"
