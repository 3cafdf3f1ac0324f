"""Parity with the upstream models, and benchmarks beside them."""
