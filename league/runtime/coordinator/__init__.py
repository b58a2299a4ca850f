"""The `league train` process itself, which runs the league and writes the run directory."""
