"""The papers' optimisers, with a batch that is accumulated from small parts."""

import torch
from torch import Tensor

from napari_synthseg.networks.network import Network
from napari_synthseg.training.schedule import Schedule

_MOMENTUM = 0.9
_LONGEST_GRADIENT = 1.0  # under SGD, a deep network with no normalisation breaks down without a limit


class Descent:
    """Adam or SGD, in the shape of the default's `Optimiser`. `step` counts parts."""

    def __init__(self, network: Network, schedule: Schedule) -> None:
        self.network = self.average = network
        self.step, self._schedule = 0, schedule
        self._rule = (
            torch.optim.Adam(network.parameters(), betas=(0.9, 0.999))
            if schedule.optimiser == "adam"
            else torch.optim.SGD(network.parameters(), momentum=_MOMENTUM)
        )

    def descend(self, loss: Tensor) -> None:
        parts = self._schedule.parts
        (loss / parts).backward()
        self.step += 1
        if self.step % parts == 0:
            if self._schedule.optimiser == "sgd":
                torch.nn.utils.clip_grad_norm_(self.network.parameters(), _LONGEST_GRADIENT)
            self._rule.param_groups[0]["lr"] = self._schedule.rate_at(self.step // parts - 1)
            self._rule.step()
            self._rule.zero_grad()

    def state(self) -> dict[str, Tensor]:
        """All that is needed to go on, between two updates."""
        moments = self._rule.state_dict()["state"]
        state = {f"{index}:{name}": value for index in moments for name, value in moments[index].items()}
        return state | self.network.state_dict() | {"step": torch.tensor(self.step)}

    def restore(self, state: dict[str, Tensor]) -> None:
        self.step = int(state["step"])
        self.network.load_state_dict({name: state[name] for name in self.network.state_dict()})
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            index, _, name = key.partition(":")
            if name:
                moments.setdefault(int(index), {})[name] = value
        self._rule.load_state_dict(self._rule.state_dict() | {"state": moments})
