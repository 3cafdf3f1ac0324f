"""Reading multiple sequence alignments, and finding the one that belongs to a chain."""
