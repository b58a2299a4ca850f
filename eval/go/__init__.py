"""What only Go has: GTP in both directions, the end of a game between people, and the review of a record."""
