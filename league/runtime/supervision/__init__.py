"""Starting processes, and replacing those that die or hang."""
