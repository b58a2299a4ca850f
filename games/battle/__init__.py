"""A small team battle: units with range, health and cooldown, which see only what is near."""
