"""The learning algorithms, one file each. `registry` finds one by its name, and `common/` has what they share."""
