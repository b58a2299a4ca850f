"""Networks, V-trace and the learner's step. Knows nothing of sockets or of any one game."""
