"""ESMFold2 and ESMFold2-Fast, as the `esm` package defines them."""
