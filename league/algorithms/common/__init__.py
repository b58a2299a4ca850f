"""What the algorithms share: batches, returns, the gradient learner and its optimiser."""
