"""Chemical components: their atoms, charges and conformers."""
