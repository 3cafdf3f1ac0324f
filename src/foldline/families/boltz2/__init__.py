"""Boltz-2, as the `boltz` package 2.2.1 predicts with it."""
