"""The protocols, experience and the rollout loop. They need numpy alone: no torch and no sockets."""
