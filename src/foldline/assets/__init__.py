"""Pinned files from the models' publishers."""
