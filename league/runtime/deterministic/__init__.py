"""`--deterministic`: the same league in one process, on a logical clock."""
