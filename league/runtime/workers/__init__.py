"""The main loop of each process that the coordinator starts."""
