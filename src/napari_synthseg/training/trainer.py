"""The training loop: patches made on the fly, and a recipe that is refitted as the network improves."""

import copy
import math
from dataclasses import dataclass

import numpy as np
import torch

from napari_synthseg.fitting.boundaries import diameter_biases, with_refraction
from napari_synthseg.fitting.checks import check_clicks, check_confusion, check_unfamiliar
from napari_synthseg.fitting.findings import Finding
from napari_synthseg.fitting.first_guess import contradicted
from napari_synthseg.fitting.geometry import refit_geometry
from napari_synthseg.fitting.looks import refit_looks
from napari_synthseg.fitting.survey import Survey, faint_biases, segment_survey
from napari_synthseg.fitting.windows import Window, read_windows
from napari_synthseg.imaging.appearance import Appearance
from napari_synthseg.imaging.render import render, shade_codes
from napari_synthseg.inference.views import likeliest
from napari_synthseg.networks.device import describe, fast_precision
from napari_synthseg.networks.model import Model
from napari_synthseg.networks.unet import FoldedUNet
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Recipe
from napari_synthseg.structure import Structure
from napari_synthseg.training.card import card_for
from napari_synthseg.training.echo import Batch, Echo
from napari_synthseg.training.loss import dense_loss, marked_loss
from napari_synthseg.training.marked import marked_batch, overpainting
from napari_synthseg.training.optimiser import Optimiser
from napari_synthseg.training.settings import Part, Settings
from napari_synthseg.training.synthetic import SyntheticPatches

_REFIT_SPAN = (0.12, 0.65)  # of the steps: late enough for a useful segmentation, early enough to learn from it
_UNRIPE = 80  # steps, before which a segmentation would mislead the fit
_CLICK_WEIGHT = 0.02  # more, and the noise of so few voxels drowns the learning of shapes
_FEW = 2500  # painted voxels. More of them are harder to learn by heart, and so can be given more weight.
_SLICES = 20_000  # painted voxels. So many show where edges lie, and have the last word over a given diameter.
_TAUGHT = 0.7  # the share of each phase's clicks that the network learns from; the rest check it


@dataclass(frozen=True)
class TrainingProgress(Progress):
    loss: float = 0.0
    device: str = ""


class Trainer:
    """`run` may be closed at any yield and called again, and then gives the same model as an unbroken run."""

    def __init__(
        self,
        recipe: Recipe,
        survey: Survey,
        settings: Settings,
        *,
        seed: int,
        device: torch.device,
        start: Model | None = None,
    ) -> None:
        self.recipe, self.survey, self.settings = recipe, survey, settings
        self._seed, self._device, self._rng = seed, device, np.random.default_rng(seed)
        network = FoldedUNet(recipe.dimensions, len(recipe.phases), settings.widths, settings.block)
        self._biases = np.array((start and start.card.biases) or np.zeros(network.phases))
        if start:
            network.load_state_dict(start.network.state_dict())
            network.favour(-self._biases)
        else:
            network.initialise(torch.Generator().manual_seed(seed))
        self._optimiser = Optimiser(network.place(device), settings.rate, settings.steps, settings.decay)
        refits = 0 if Part.REFITS in settings.without else settings.refits
        earliest = max(_REFIT_SPAN[0], min(_UNRIPE / settings.steps, _REFIT_SPAN[1]))
        shares = np.linspace(0 if start else earliest, _REFIT_SPAN[1], refits)
        self._refits_due = {int(share * settings.steps) for share in shares}
        self._patches = SyntheticPatches(recipe, survey.scale, settings, guessed=bool(settings.refits) and not start)
        self._taught = survey.clicks.some(_TAUGHT, self._rng) & ~contradicted(survey)
        self._windows: list[Window] | None = None
        self._overpainting, self._faint_biases = np.zeros((2, network.phases))
        plenty = math.sqrt(max(len(survey.strokes) / _FEW, 1))
        self._marked_weight = min(settings.stroke_weight * plenty, 1) if survey.strokes else _CLICK_WEIGHT
        self._synthetic, self._marked = Echo(self._synthetic_batch, self._rng), Echo(self._marked_batch, self._rng)
        self._edge_notes: list[Finding] = []
        self._findings: list[Finding] = []

    def run(self) -> Job[Model]:
        if self._windows is None:
            self._windows = yield from self._read_windows()
            self._weigh_paint()
        stage = f"Training on {describe(self._device)}"
        while (step := self._optimiser.step) < self.settings.steps:
            if step in self._refits_due:
                yield from self._refit(Progress(stage, step, self.settings.steps))
                self._refits_due.remove(step)
            yield TrainingProgress(stage, step + 1, self.settings.steps, self._learn(), describe(self._device))
        yield from self._conclude()
        return self.model()

    def model(self) -> Model:
        """A copy of the model as it stands."""
        biases = self._biases + self._faint_biases
        card = card_for(
            self.recipe,
            self.survey,
            seed=self._seed,
            widths=self.settings.widths,
            block=self.settings.block,
            biases=tuple(biases.tolist()),
            denoise=self.settings.denoise,
        )
        network = copy.deepcopy(self._optimiser.average)
        network.favour(biases)
        return Model(network, card)

    def findings(self) -> list[Finding]:
        """What the checks found, once a run has ended."""
        return self._findings

    def _read_windows(self) -> Job[list[Window]]:
        # Any patch cut from a window half as large again holds the mark at its centre.
        z, y, x = (edge * 3 // 2 for edge in self.settings.marked_patch)
        marks = self.survey.clicks[self._taught] + self.survey.strokes
        return read_windows(self.survey, marks, (z, y, x), self._own_rng())

    def _synthetic_batch(self) -> Batch:
        return self._patches.batch(self._rng, self._device)

    def _marked_batch(self) -> Batch:
        turn, looks = self.recipe.square_pixels, self._patches.appearance
        return marked_batch(self._windows or [], looks, self.settings, self._rng, turn=turn, device=self._device)

    def _learn(self) -> float:
        settings, network = self.settings, self._optimiser.network
        images, targets = self._synthetic()
        with fast_precision(self._device):
            logits = network(images)
        loss = dense_loss(logits, targets)
        if self._windows and Part.MARKS not in settings.without:
            greys, labels = self._marked()
            with fast_precision(self._device):
                logits = network(greys)
            # Marks are judged as the finished model would see them, or they would move its edges a second time.
            biased = logits + logits.new_tensor(self._biases + self._overpainting)[:, None, None, None]
            loss += marked_loss(biased, labels) * self._marked_weight
        if not math.isfinite(value := loss.item()):
            raise ArithmeticError(f"training broke down on {describe(self._device)} at step {self._optimiser.step}")
        self._optimiser.descend(loss)
        return value

    def _refit(self, waiting: Progress) -> Job[None]:
        self._place_edges()
        labels = yield from segment_survey(self.survey, self.model().network, waiting)
        edges = Part.EDGES not in self.settings.without
        recipe, leftovers = yield from refit_looks(self.recipe, self.survey, labels, waiting, own_fringes=edges)
        if Part.BOUNDARIES not in self.settings.without:
            recipe = with_refraction(recipe)
        if Part.GEOMETRY not in self.settings.without:
            rng, appearance = self._own_rng(), Appearance.of(recipe, self.survey.scale)

            def segmented(structure: Structure) -> np.ndarray:
                codes = torch.from_numpy(shade_codes(structure.labels, structure.objects))
                return likeliest(self._optimiser.average, render(codes[None], appearance, rng)[0].numpy())

            recipe = yield from refit_geometry(recipe, labels * self.survey.inside, segmented, rng, waiting)
        self.recipe = recipe
        self._patches.follow(recipe, leftovers)
        self._weigh_paint()

    def _weigh_paint(self) -> None:
        # In 3D the marks are not warped, and the correction gains nothing.
        if self._windows and self.survey.strokes and self.recipe.dimensions == 2:
            self._overpainting = overpainting(self._windows, self.recipe)

    def _conclude(self) -> Job[None]:
        waiting = Progress("Checking", 0, 1)
        findings = check_confusion(self.recipe, self._optimiser.average, *self._confusion_batch())
        if len(self.survey.clicks):
            if len(self.survey.strokes) < _SLICES:
                self._place_edges()
            findings += self._edge_notes
            self._faint_biases = np.zeros_like(self._faint_biases)
            self._faint_biases = yield from faint_biases(self.survey, self.model().network, waiting)
            final = self.model()
            findings += yield from check_clicks(self.recipe, self.survey, final.network, self._taught, waiting)
            findings += yield from check_unfamiliar(self.survey, final, waiting)
        self._findings = findings
        yield Progress("Checking", 1, 1)

    def _place_edges(self) -> None:
        if Part.BOUNDARIES not in self.settings.without:
            network = self._optimiser.average
            self._biases, self._edge_notes = diameter_biases(self.recipe, self.survey, network, self._own_rng())

    def _confusion_batch(self) -> Batch:
        images, targets = zip(*(self._synthetic_batch() for _ in range(4)), strict=True)
        return torch.cat(images), torch.cat(targets)

    def _own_rng(self) -> np.random.Generator:
        """For work that is begun again after a stop, and so must not draw from the stream of patches."""
        return np.random.default_rng((self._seed, self._optimiser.step, 1))
