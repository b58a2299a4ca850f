"""What a run keeps on disk: its directory, checkpoints, state and metrics."""
