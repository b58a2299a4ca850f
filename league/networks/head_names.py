"""The names of heads that the algorithms know. An algorithm must be able to import them without torch."""

# Only the learner runs these two.
CRITIC = "critic"  # [B], a value as `values` is, which the advantages then use
ACTION_VALUES = "critic/actions"  # [B, actions], up to a constant in each row. No user's head can have this name.


def recorded_name(head: str) -> str:
    """Return the name of the array in which the actors record a head."""
    return f"behaviour_{head}"
