"""PyTorch blocks that families share. Each block's `forward` is its plain form."""
