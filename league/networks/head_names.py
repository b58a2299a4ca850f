"""The names of the heads that only the learner runs. An algorithm must be able to import them without torch."""

CRITIC = "critic"  # [B], a value as `values` is, which the advantages then use
ACTION_VALUES = "critic/actions"  # [B, actions], up to a constant in each row. No user's head can have this name.
