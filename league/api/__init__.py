"""One file for each public function. The command line calls these."""
