"""What a trained player's own games say about a game's balance: its seats, its length and its actions."""
