"""How search trees lie in two arrays of records. A node has an edge for each legal action, and they are consecutive.

An edge has one child, unless chance had a part in its step. Then it has a list of children, each a sample of where the
step may lead. Every utility is counted from the root, so a back-up adds the same outcome all along its path.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

NONE = -1  # in place of an index
PENDING, OPEN, OVER = 0, 1, 2  # A node is pending until the model has answered for it.

NODE = np.dtype(
    [
        ("status", np.int64),
        ("seat", np.int64),  # to move
        ("parent", np.int64),
        ("edge", np.int64),  # that leads here
        ("sibling", np.int64),  # the next child of that edge
        ("first_edge", np.int64),
        ("end_edge", np.int64),
        ("visits", np.int64),
        ("is_by_chance", np.int64),
        ("luck", np.float64),  # of the step that led here
        ("utility", np.float64),  # the model's own estimate, for the seat to move
    ]
)
EDGE = np.dtype(
    [
        ("action", np.int32),
        ("prior", np.float32),
        ("child", np.int32),  # the newest
        ("children", np.int32),
        ("visits", np.int32),
        ("waiting", np.int32),  # descents through it whose leaves are still pending
        ("total", np.float64),  # the summed utility of its visits, for the seat that moves
    ]
)
Records: TypeAlias = NDArray[np.void]
Node: TypeAlias = Any  # one record of dtype NODE
