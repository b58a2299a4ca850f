"""The work of an actor, a learner and an evaluator, with no socket in it. Workers and deterministic runs share it."""
