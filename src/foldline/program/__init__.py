"""Programs: a model's steps, run in PyTorch or recorded for the native runtime."""
