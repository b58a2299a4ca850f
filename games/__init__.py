"""Games behind one batched protocol. Knows nothing of torch or sockets."""
