"""Running a recurrent core over trajectories that are laid end to end."""

import torch
from torch import Tensor, nn
from torch.nn.utils import rnn


def remember(core: nn.RNNBase, rows: Tensor, memories: Tensor, lengths: Tensor | None) -> tuple[Tensor, Tensor]:
    """Return the core's output for each row, and each trajectory's last memory. With no lengths, each is one row."""
    before = [part.contiguous() for part in memories[None].split(core.hidden_size, 2)]  # An LSTM's has two parts.
    state = before[0] if len(before) == 1 else tuple(before)
    if lengths is None or len(lengths) == len(rows):
        (outputs,), after = core(rows[None], state)
    else:
        held = torch.arange(int(lengths.max())) < lengths[:, None]  # [N, longest]
        sequences = rows.new_zeros(*held.shape, rows.shape[1]).index_put((held,), rows)
        packed, after = core(rnn.pack_padded_sequence(sequences, lengths, True, enforce_sorted=False), state)
        outputs = rnn.pad_packed_sequence(packed, batch_first=True)[0][held]
    return outputs, (after if len(before) == 1 else torch.cat(after, 2))[0]
