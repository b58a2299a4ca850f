"""Where a network's arithmetic is done. Its inputs and outputs, and so the loss, stay on the CPU in float32."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from league.networks.base import Front, Heads, Network, Seen, StagedNetwork, joined, padded
from league.networks.transfers import fetched, sent
from league.processes import available_memory

_MEMORIES = "/memories"  # among the heads, while they travel
_THREAD_ROWS = 32  # at least
_MOST_ACTIVATION_BYTES = 640 << 20  # on a CPU


@dataclass(frozen=True, slots=True)
class Device:
    place: torch.device
    threads: int = 1  # that share the rows of a forward pass which needs no gradient

    @classmethod
    def named(cls, name: str, threads: int = 1) -> Self:
        """`name` is cpu or cuda. Under torchrun, each rank of a machine takes a GPU of its own, if there are enough."""
        if name != "cuda":
            return cls(torch.device("cpu"), threads=threads)
        torch.cuda.set_device(index := int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
        return cls(torch.device("cuda", index))

    def adopt(self, network: Network) -> Network:
        """Move a network to this device. It stays in float32.

        bfloat16, even with the heads kept out of it, moves a trained policy's log ratios by half the trust region.
        cuDNN multiplies in TF32, which is eight times as fine. A recurrent layer would add up those errors, so it
        turns TF32 off.
        """
        recurrent = [part for part in network.to(self.place).modules() if isinstance(part, nn.RNNBase)]
        for layer in recurrent:
            layer.flatten_parameters()  # cuDNN wants them in one block, which a copy is not
        if recurrent and self.place.type == "cuda":
            torch.backends.cudnn.allow_tf32 = False
        return network

    @property
    def activation_bytes(self) -> int:
        """The most memory that the learner may hold between its forward and backward passes."""
        if self.place.type == "cuda":
            return int(torch.cuda.get_device_properties(self.place).total_memory) // 4
        return min(_MOST_ACTIVATION_BYTES, available_memory() // 16)

    def padded(self, rows: Tensor) -> Tensor:
        """A GPU gets fewer sizes: spare rows cost it little, and it plans its kernels anew for each shape."""
        return padded(rows, sizes_an_octave=32 if self.place.type == "cpu" else 2)

    def unroll(
        self, network: Network, seen: Seen, memories: Tensor, lengths: Tensor, front: Front | None = None
    ) -> tuple[Heads, Tensor]:
        if (shards := min(self.threads, len(seen.observations) // _THREAD_ROWS)) > 1 and not (
            front or memories.numel()
        ):

            def forward(rows: Seen) -> Heads:
                with torch.inference_mode():
                    return network.unroll(rows, memories, lengths)[0]

            parts = thread_pool(self.threads, self.place).map(forward, seen.chunks(shards))
            return joined(list(parts)), memories
        arguments = seen.map(self.sent), self.sent(memories), lengths
        if front:
            assert isinstance(network, StagedNetwork)
            outputs, after = network.unroll(*arguments, Front(front.stages, self.sent(front.features)))
        else:
            outputs, after = network.unroll(*arguments)
        heads = fetched({name: head.float() for name, head in outputs.items()} | {_MEMORIES: after})
        return heads, heads.pop(_MEMORIES)

    def sent(self, tensor: Tensor) -> Tensor:
        return sent(tensor, self.place)


@functools.cache
def thread_pool(threads: int, place: torch.device) -> ThreadPoolExecutor:
    def set_up_thread() -> None:
        torch.set_flush_denormal(True)
        if place.type == "cuda":
            torch.cuda.set_device(place)  # or a new thread would pin memory through the first GPU

    return ThreadPoolExecutor(threads, initializer=set_up_thread)


CPU = Device(torch.device("cpu"))
