"""The process loops and their supervisor: thin wiring around the other packages."""
