"""torch's GRU and LSTM written out step by step, since `vmap` cannot batch their fused kernels."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode

State = tuple[Tensor, ...]


class Unrolled(TorchFunctionMode):
    """Inside it, `nn.GRU` and `nn.LSTM` run on plain products. Packed sequences and projections are left alone."""

    def __torch_function__(self, func: Callable, types: Any, args: Sequence = (), kwargs: dict | None = None) -> Any:
        if func in _CELLS and isinstance(args[3], bool):
            x, start, weights, biased, layers, _, _, both_ways, batch_first = args
            if len(weights) == layers * (1 + both_ways) * (2 + 2 * biased):
                start = (start,) if isinstance(start, Tensor) else tuple(start)
                outputs, *ends = _layers(_CELLS[func], x.transpose(0, int(batch_first)), start, weights, 1 + both_ways)
                return outputs.transpose(0, int(batch_first)), *ends
        return func(*args, **(kwargs or {}))


def _layers(cell: Callable, x: Tensor, start: State, weights: Sequence[Tensor], directions: int) -> State:
    """The last layer's outputs for `x` (steps, batch, features), then each part of the state after the last step."""
    ends: list[State] = []
    each = len(weights) // len(start[0])
    while len(ends) < len(start[0]):
        outputs = []
        for order in (1, -1)[:directions]:
            on_input, on_state, input_bias, state_bias = [*weights[each * len(ends) :][:each], None, None][:4]
            assert on_input is not None and on_state is not None
            state, steps = tuple(part[len(ends)] for part in start), []
            for driven in linear(x, on_input, input_bias).unbind()[::order]:
                state = cell(driven, linear(state[0], on_state, state_bias), state)
                steps.append(state[0])
            outputs.append(torch.stack(steps[::order]))
            ends.append(state)
        x = torch.cat(outputs, dim=-1)
    return x, *map(torch.stack, zip(*ends, strict=True))


def _gru(driven: Tensor, fed_back: Tensor, state: State) -> State:
    (reset, update, new), (own_reset, own_update, own_new) = driven.chunk(3, -1), fed_back.chunk(3, -1)
    # Sums of slices are contiguous, where the gates' kernels are vectorised.
    new = torch.tanh(new + torch.sigmoid(reset + own_reset) * own_new)
    return (new + torch.sigmoid(update + own_update) * (state[0] - new),)


def _lstm(driven: Tensor, fed_back: Tensor, state: State) -> State:
    entry, forget, new, leave = (a + b for a, b in zip(driven.chunk(4, -1), fed_back.chunk(4, -1), strict=True))
    memory = forget.sigmoid() * state[1] + entry.sigmoid() * new.tanh()
    return leave.sigmoid() * memory.tanh(), memory


_CELLS: dict[Callable, Callable] = {torch.gru: _gru, torch.lstm: _lstm}
