"""OpenFold3 0.5.0."""
