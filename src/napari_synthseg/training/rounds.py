"""Training in rounds over a fixed set of patches, keeping the weights that did best on the validation set."""

import copy
import math
from functools import lru_cache
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from napari_synthseg.analysis.label_values import LABEL_COUNT
from napari_synthseg.analysis.scores import Scores, confusion_matrix
from napari_synthseg.files import replacing
from napari_synthseg.fitting.findings import Finding
from napari_synthseg.fitting.survey import Survey
from napari_synthseg.fitting.windows import Window
from napari_synthseg.networks.device import describe, fast_precision
from napari_synthseg.networks.model import Model
from napari_synthseg.networks.unet import FoldedUNet
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Recipe
from napari_synthseg.recipe.method import Method
from napari_synthseg.training.augmentation import ROTATIONS, black_and_white, disturbed, rotated
from napari_synthseg.training.card import card_for
from napari_synthseg.training.descent import Descent
from napari_synthseg.training.loss import marked_loss
from napari_synthseg.training.optimiser import Optimiser
from napari_synthseg.training.patch_sets import PatchSets
from napari_synthseg.training.patches import cut
from napari_synthseg.training.schedule import Schedule
from napari_synthseg.training.trainer import TrainingProgress

_CACHED_VOXELS = 2**25
# A part is too small a batch to normalise by for long: the network would learn to rely on each patch's own mean.
_OWN_STATISTICS = 0.2  # of the training; after that, batch normalisation keeps its running statistics
_BEST = "best."


class RoundTrainer:
    """As with `Trainer`, `run` may be closed at any yield and called again, and gives the same model."""

    checkpoint: Path | None = None
    """For the papers' networks: a file that is written at each validation, and from which a new process goes on."""

    def __init__(
        self,
        recipe: Recipe,
        survey: Survey,
        method: Method,
        schedule: Schedule,
        sets: PatchSets,
        *,
        seed: int,
        device: torch.device,
        start: Model | None = None,
    ) -> None:
        self.recipe, self.survey, self.schedule = recipe, survey, schedule
        self._method, self._sets, self._seed, self._device = method, sets, seed, device
        making = {"architecture": method.network, "labels_only": method.labels_only, "denoise": method.denoise}
        self._card = card_for(recipe, survey, seed=seed, widths=schedule.widths, block=schedule.block, **making)
        network = self._card.network()
        if start:
            network.load_state_dict(start.network.state_dict())
        else:
            network.initialise(torch.Generator().manual_seed(seed))
        network = network.place(device)
        self._optimiser = (
            Optimiser(network, schedule.rate, schedule.updates)
            if isinstance(network, FoldedUNet)
            else Descent(network, schedule)
        )
        self._steps = schedule.updates * schedule.parts
        self._settled = 0 if start else _OWN_STATISTICS * self._steps
        ends = np.linspace(0, schedule.updates, schedule.checks + 1)[1:].round().astype(int) * schedule.parts
        self._checks_due: set[int] = set(ends.tolist())
        self._best: dict[str, Tensor] = {}
        self._least_loss, self._findings = math.inf, list[Finding]()
        self._black, self._white = black_and_white(survey)
        patches = sets.training + sets.validation
        self._window = lru_cache(_CACHED_VOXELS // math.prod(schedule.tiling.size))(lambda index: patches[index].read())

    def run(self) -> Job[Model]:
        optimiser, device = self._optimiser, describe(self._device)
        if self.checkpoint and self.checkpoint.exists() and not optimiser.step:
            self._restore(self.checkpoint)
        while self._checks_due:
            if optimiser.step in self._checks_due:
                yield from self._validate(Progress(f"Training on {device}", optimiser.step, self._steps))
                self._checks_due.remove(optimiser.step)
                if self.checkpoint:
                    self._save(self.checkpoint)
            else:
                loss = self._learn()
                yield TrainingProgress(f"Training on {device}", optimiser.step, self._steps, loss, device)
        return self.model()

    def model(self) -> Model:
        """A copy of the best model so far."""
        network = copy.deepcopy(self._optimiser.average).eval()
        if self._best:
            network.load_state_dict(self._best)
        return Model(network, self._card)

    def findings(self) -> list[Finding]:
        if self._sets.validation:
            return self._findings
        return [Finding("There were too few labels to keep any back, so nothing has checked the result.")]

    def _learn(self) -> float:
        network, step, part = self._optimiser.network, self._optimiser.step, self.schedule.part
        rotations = ROTATIONS if self.schedule.rotates and self._method.augment else 1
        count, windows = len(self._sets.training) * rotations, []
        rng = np.random.default_rng((self._seed, step))
        for drawn in range(step * part, (step + 1) * part):
            index, rotation = divmod(int(_shuffled(count, self._seed, drawn // count)[drawn % count]), rotations)
            windows.append(self._varied(self._window(index), rotation, rng))
        greys, labels = self._batch(windows)
        with fast_precision(self._device):
            members = network.train(step < self._settled).members(greys)
        loss = torch.stack([marked_loss(logits, labels) for logits in members]).mean()
        if not math.isfinite(value := loss.item()):
            raise ArithmeticError(f"training broke down on {describe(self._device)} at step {step}")
        self._optimiser.descend(loss)
        return value

    def _varied(self, window: Window, rotation: int, rng: np.random.Generator) -> Window:
        square = self.recipe.square_pixels
        if self.schedule.rotates:
            return rotated(window, rotation, square_pixels=square)
        greys, labels = cut(window, self.schedule.tiling.patch, rng, turn=square)
        return Window(disturbed(greys, self._black, self._white, rng) if self._method.augment else greys, labels)

    def _batch(self, windows: list[Window]) -> tuple[Tensor, Tensor]:
        """Greys, and the labels of the part that the network answers for."""
        greys, labels = (torch.from_numpy(np.stack(arrays)).to(self._device) for arrays in zip(*windows, strict=True))
        return greys, labels[:, *(slice(margin, -margin or None) for margin in self.schedule.tiling.margin)]

    def _validate(self, waiting: Progress) -> Job[None]:
        """On the same patches each time."""
        schedule, network = self.schedule, self._optimiser.average.eval()
        count = math.ceil(schedule.validated / schedule.checks)
        chosen = _shuffled(len(self._sets.validation), self._seed, 0)[:count] + len(self._sets.training)
        loss, counts = 0.0, np.zeros((LABEL_COUNT, LABEL_COUNT), np.int64)
        for first in range(0, len(chosen), schedule.part):
            rng = np.random.default_rng((self._seed, first, 1))
            indices = chosen[first : first + schedule.part].tolist()
            greys, labels = self._batch([self._varied(self._window(index), 0, rng) for index in indices])
            with torch.no_grad(), fast_precision(self._device):
                logits = network(greys)
                loss += marked_loss(logits, labels).item() * len(indices)
            counts += confusion_matrix((logits.max(1).indices.byte() + 1).cpu().numpy(), labels.cpu().numpy())
            yield waiting
        if loss <= self._least_loss:
            self._least_loss, self._best = loss, copy.deepcopy(network.state_dict())
            if self._method.labels_only and counts[1:].any():
                iou = Scores.from_confusion(counts).mean_iou
                caution = "Expect less on the whole scan, and far less if they are only a few strokes."
                self._findings = [Finding(f"The mean IoU is {iou:.2f} on labels that were kept back. {caution}", False)]

    def _save(self, path: Path) -> None:
        assert isinstance(self._optimiser, Descent)
        state = self._optimiser.state() | {_BEST + name: weight for name, weight in self._best.items()}
        state["least loss"] = torch.tensor(self._least_loss, dtype=torch.float64)
        with replacing(path) as unfinished:
            safetensors.torch.save_file({name: value.cpu().contiguous() for name, value in state.items()}, unfinished)

    def _restore(self, path: Path) -> None:
        assert isinstance(self._optimiser, Descent)
        state = safetensors.torch.load(path.read_bytes())
        self._optimiser.restore(state)
        self._best = {name.removeprefix(_BEST): weight for name, weight in state.items() if name.startswith(_BEST)}
        self._least_loss = state["least loss"].item()
        self._checks_due = {step for step in self._checks_due if step > self._optimiser.step}


@lru_cache(4)
def _shuffled(count: int, seed: int, passes: int) -> np.ndarray:
    """The order of one pass through a set. Nothing is carried from step to step, so any step can be taken up again."""
    return np.random.default_rng((seed, passes, 2)).permutation(count)
