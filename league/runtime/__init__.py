"""A run in motion: its processes, their messages, and the machines that they run on."""
