"""Games behind one batched protocol. Nothing here imports torch or opens a socket."""
