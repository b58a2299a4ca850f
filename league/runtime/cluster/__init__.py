"""Other machines: the gateway and its keys, remote nodes, and torchrun's ranks."""
