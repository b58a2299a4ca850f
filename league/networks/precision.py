"""How exact this process's arithmetic has to be. Checkpoints always play in float32, and training may round."""

import torch

allows_integers = False  # in a board's convolutions on a CPU


def relax_for_training() -> None:
    """Flush denormal numbers, which are slow, and let convolutions run in 16-bit integers where that is faster."""
    global allows_integers
    allows_integers = True
    torch.set_flush_denormal(True)
