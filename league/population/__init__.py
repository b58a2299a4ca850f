"""Who is in the league and who plays whom. Plain logic, with no sockets or torch."""
