"""A network between a game's own observations and its own actions, as a module that can be exported."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from league.games.native import Input, NativeForm, Output
from league.games.protocol import Arrays
from league.games.ranges import UNBOUNDED_REACH
from league.networks.base import Network, Seen
from league.networks.distributions import ClippedGaussian

_ILLEGAL = -1e9


class Native(nn.Module):
    """`seat` is fixed, or else it is an input if the network is told its seat."""

    def __init__(
        self, network: Network, form: NativeForm, seat: int | None, temperature: float, return_scale: float
    ) -> None:
        super().__init__()
        self.network, self._form, self._spec = network, form, form.spec
        self._seat, self._temperature, self._return_scale = seat, temperature, return_scale
        self._points = math.prod(form.spec.observation_shape[1:])

    def blank_inputs(self, rows: int) -> Arrays:
        """Return each input, in order, as zeros."""
        form = self._form
        inputs = {each.name: np.zeros((rows, *each.shape), each.dtype) for each in form.inputs}
        if len(form.mask_places):
            inputs["action_mask"] = np.ones((rows, len(form.mask_places)), np.bool_)
        if form.marks_seat and self._seat is None:
            inputs["seat"] = np.zeros(rows, np.int64)
        if memory := self.network.memory + self._stacked:
            inputs["memory"] = np.zeros((rows, memory), np.float32)
        return inputs

    def forward(self, *arrays: Tensor) -> dict[str, Tensor]:
        inputs = dict(zip(self.blank_inputs(0), arrays, strict=True))
        values = torch.cat([_flattened(each, inputs[each.name]) for each in self._form.inputs], 1)
        memory = inputs.get("memory", values[:, :0])
        if self._form.sources is not None:
            values = torch.cat([values[:, :1] * 0, values], 1).index_select(1, torch.from_numpy(self._form.sources + 1))
        frames = torch.cat([memory[:, : self._stacked], values], 1) if self._stacked else values
        masks = self._masks(inputs, values)
        own_memory = memory[:, self._stacked :] if self.network.memory else values.new_zeros(1, 0)
        heads, after = self.network.step(Seen(self._observation(frames, inputs), masks), own_memory)

        outputs = dict(self._actions(heads["logits"], masks))
        outputs["value"] = heads["values"] * self._return_scale
        kept = [frames[:, values.shape[1] :]] * bool(self._stacked) + [after] * bool(self.network.memory)
        return outputs | ({"next_memory": torch.cat(kept, 1)} if kept else {})

    @property
    def _stacked(self) -> int:
        """The number of values in the earlier frames, which the memory begins with."""
        return 0 if self._form.sources is None else len(self._form.sources) * (self._spec.frames - 1)

    def _observation(self, frames: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        spec, is_bytes = self._spec, self._spec.observation_dtype == "uint8"
        if self._form.marks_seat:
            seats = inputs["seat"][:, None].float() if self._seat is None else frames[:, :1] * 0 + self._seat
            marks = seats == torch.arange(len(spec.seats)).repeat_interleave(self._points).float()
            frames = torch.cat([frames, marks.float() * (255 if is_bytes else 1)], 1)
        return frames.reshape(-1, *spec.observation_shape).to(torch.uint8 if is_bytes else torch.float32)

    def _masks(self, inputs: dict[str, Tensor], rows: Tensor) -> Tensor | None:
        form, flags = self._form, self._spec.actions
        if not flags:
            return None
        usual = np.zeros(flags, np.float32)
        usual[: len(form.unrestricted)] = form.unrestricted
        if "action_mask" not in inputs:
            return rows[:, :1] * 0 + torch.from_numpy(usual) > 0
        sources = np.zeros(flags, np.int64)
        sources[form.mask_places] = np.arange(inputs["action_mask"].shape[1])
        is_given = np.isin(np.arange(flags), form.mask_places).astype(np.float32)
        given = inputs["action_mask"].float().index_select(1, torch.from_numpy(sources))
        return given * torch.from_numpy(is_given) + torch.from_numpy(usual * (1 - is_given)) > 0

    def _actions(self, logits: Tensor, masks: Tensor | None) -> Iterator[tuple[str, Tensor]]:
        """Yield an action that is drawn at the temperature, and then the policy's top action."""
        spec = self._spec
        own = logits[:, : spec.actions] / self._temperature
        own = own if masks is None else own.masked_fill(~masks, _ILLEGAL)
        middle = spec.actions + spec.continuous
        reals = ClippedGaussian(logits[:, spec.actions : middle], logits[:, middle:], self._temperature)
        gumbel = -(-torch.rand_like(own).clamp(1e-20, 1 - 1e-7).log()).log() if spec.actions else 0
        noise = reals.stds * torch.randn_like(reals.means) if spec.continuous else 0
        for prefix, scores, means in (("", own + gumbel, reals.means + noise), ("top_", own, reals.means)):
            choices, used = self._choices(scores), 0
            for output in self._form.outputs:
                count = math.prod(output.shape)
                if output.starts is not None:
                    values, choices = torch.stack(choices[:count], 1), choices[count:]
                    values = values + torch.from_numpy(output.starts.reshape(-1))
                else:
                    values, used = _stretched(output, means[:, used : used + count].clamp(-1, 1)), used + count
                yield prefix + output.name, values.reshape(-1, *output.shape)

    def _choices(self, scores: Tensor) -> list[Tensor]:
        ends = np.cumsum((0, *self._spec.choices)).tolist()
        chosen = [scores[:, start:end].argmax(1) for start, end in itertools.pairwise(ends)]
        if not (self._spec.is_discrete and len(self._form.choices) > 1):
            return chosen
        combinations = np.unravel_index(np.arange(math.prod(self._form.choices)), self._form.choices)
        return [torch.from_numpy(each.copy()).index_select(0, chosen[0]) for each in combinations]


def _flattened(described: Input, array: Tensor) -> Tensor:
    values = array.reshape(-1, math.prod(described.shape)).float()
    if described.categories is None or described.starts is None:
        return values
    owners = np.repeat(np.arange(len(described.categories)), described.categories)
    wanted = np.concatenate([np.arange(size) for size in described.categories]) + described.starts[owners]
    return (values.index_select(1, torch.from_numpy(owners)) == torch.from_numpy(wanted.astype(np.float32))).float()


def _stretched(output: Output, values: Tensor) -> Tensor:
    """Map values from -1 to 1 onto their box."""
    assert output.box
    box = output.box
    middle, half, start, inwards, low, high = (
        torch.from_numpy(each.astype(np.float32))
        for each in (box.middle, box.half, box.start, box.inwards, box.low, box.high)
    )
    stretched = middle + half * values
    if not box.is_linear.all():
        curved = start + (UNBOUNDED_REACH * (values + inwards) / (1 + inwards.abs())).sinh()
        stretched = torch.where(torch.from_numpy(box.is_linear), stretched, curved)
    return stretched.maximum(low).minimum(high)
