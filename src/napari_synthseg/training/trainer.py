"""The training loop: patches made on the fly, and a recipe that is refitted as the network improves."""

import copy
from collections import deque
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage
from skimage.measure import label as number_pieces

from napari_synthseg.fitting.first_guess import contradicted, phase_greys
from napari_synthseg.fitting.refit import refit_looks
from napari_synthseg.fitting.survey import Survey
from napari_synthseg.imaging.appearance import SHADES, Appearance
from napari_synthseg.imaging.render import render, shade_codes
from napari_synthseg.inference.views import probabilities
from napari_synthseg.networks.device import describe, fast_precision
from napari_synthseg.networks.model import Card, Model
from napari_synthseg.networks.unet import FoldedUNet
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Recipe
from napari_synthseg.structure import build_structure
from napari_synthseg.training.loss import dense_loss, marked_loss
from napari_synthseg.training.muon import Muon
from napari_synthseg.training.patches import cut, marked_windows
from napari_synthseg.training.settings import Settings
from napari_synthseg.training.variation import varied_looks, varied_phases


@dataclass(frozen=True)
class TrainingProgress(Progress):
    loss: float = 0.0
    device: str = ""


class Trainer:
    def __init__(self, recipe: Recipe, survey: Survey, settings: Settings, *, seed: int, device: torch.device, start: Model | None = None) -> None:
        self.recipe, self.survey, self.settings, self.seed, self.device = recipe, survey, settings, seed, device
        self.k = lambda name, default: settings.knobs.get(name, default)
        self.step = 0
        self.rng = np.random.default_rng(seed)
        self.network = FoldedUNet(recipe.dimensions, len(recipe.phases), settings.widths)
        self.network.initialise(torch.Generator().manual_seed(seed))
        if start:
            self.network.load_state_dict(start.network.state_dict())
        self.network.to(device, memory_format=self.network.layout)
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        named = list(self.network.named_parameters())
        hidden = {n: p for n, p in named if p.ndim > 1 and not n.startswith("head")}
        self.muon = Muon(hidden.values())
        self.adam = torch.optim.Adam([p for n, p in named if n not in hidden], betas=(0.9, 0.99), fused=True)
        self.structures: deque[np.ndarray] = deque(maxlen=settings.structures)
        self.found: list = []
        self.appearance = Appearance.of(recipe, survey.scale)
        self.hook = lambda self: None

    def model(self) -> Model:
        card = Card(
            recipe=self.recipe,
            seed=self.seed,
            widths=self.settings.widths,
            grey_scale=self.survey.scale,
            quantiles=tuple(self.survey.quantiles.tolist()),
            roughness=self.survey.roughness,
            phase_greys=tuple(float(np.median(greys)) for greys in phase_greys(self.recipe, self.survey)),
        )
        return Model(copy.deepcopy(self.average), card)

    def findings(self) -> list:
        return []

    def run(self) -> Job[Model]:
        settings, survey, k = self.settings, self.survey, self.k
        marks = survey.strokes + survey.clicks[~contradicted(survey)]
        self.windows = yield from marked_windows(survey, marks, settings.marked_patch, self.rng)
        refits = {int(settings.steps * share) for share in np.linspace(k("first", 0.15), k("last", 0.7), settings.refits)}
        while self.step < settings.steps:
            if self.step in refits:
                self._refit()
                self.hook(self)
            if self.step % settings.renewal == 0 or len(self.structures) < settings.structures // 2:
                self._add_structure()
            loss = self._learn()
            self.step += 1
            yield TrainingProgress(f"Training on {describe(self.device)}", self.step, settings.steps, loss, describe(self.device))
        return self.model()

    def _add_structure(self) -> None:
        phases = varied_phases(self.recipe, self.rng, self.k)
        structure = build_structure(phases, self.settings.structure, rng=self.rng, spacing=self.recipe.spacing, strict=False)
        self.structures.append(shade_codes(structure.labels, structure.objects))

    def _refit(self) -> None:
        k = self.k
        shares = torch.stack([probabilities(self.average, block, views=int(k("rviews", 1))).cpu() for block in self.survey.greys], 1)
        labels = shares.max(0).indices
        if k("hard", 1):
            used = torch.stack([labels == phase for phase in range(len(shares))]).float()
        else:
            used = shares
        self.recipe = refit_looks(self.recipe, self.survey, used)
        self.appearance = Appearance.of(self.recipe, self.survey.scale)
        self.found = []
        for block, greys, sure in zip(labels.numpy() + 1, self.survey.greys, shares.max(0).values.numpy()):
            self.found.append((shade_codes(block, number_pieces(block, connectivity=1)), greys, sure))

    def _learn(self) -> float:
        settings, rng, k = self.settings, self.rng, self.k
        square = self.recipe.square_pixels
        patches = []
        for index in range(settings.batch):
            if self.found and rng.random() < k("own", 0.3):
                source = self.found[rng.integers(len(self.found))][0]
            else:
                source = self.structures[rng.integers(len(self.structures))]
            patches += cut([source], settings.patch, rng, square_pixels=square)
        codes = torch.from_numpy(np.stack(patches)).to(self.device)
        looks = varied_looks(self.appearance, settings.batch, rng, k, guessed=not self.found)
        images = render(codes, looks, rng)
        if self.found and k("real", 0):
            for index in range(settings.batch):
                if rng.random() < k("real", 0):
                    c, g, _ = cut(self.found[rng.integers(len(self.found))], settings.patch, rng, square_pixels=square)
                    codes[index] = torch.from_numpy(c.copy())
                    images[index] = self._disturbed(torch.from_numpy(g.copy())[None])[0]
        with fast_precision(self.device):
            logits = self.network(images)
        loss = dense_loss(logits, (codes // SHADES).long(), k)
        if self.windows and k("marks", 0.1):
            chosen = rng.integers(len(self.windows), size=settings.marked_batch)
            pairs = [cut(self.windows[index], settings.marked_patch, rng, square_pixels=square) for index in chosen]
            greys, labels = (torch.from_numpy(np.stack(part)).to(self.device) for part in zip(*pairs, strict=True))
            with fast_precision(self.device):
                logits = self.network(self._disturbed(greys))
            loss = loss + k("marks", 0.1) * marked_loss(logits, labels, k)
        self.network.zero_grad()
        loss.backward()
        rate = min((self.step + 1) / 20, 1, 0.05 + 2 * (1 - self.step / settings.steps))
        self.muon.step(k("lr", 0.02) * rate)
        self.adam.param_groups[0]["lr"] = k("alr", 0.005) * rate
        self.adam.step()
        with torch.no_grad():
            for mean, weight in zip(self.average.parameters(), self.network.parameters(), strict=True):
                mean.lerp_(weight, min(1, k("ema", 12) / (self.step + 1)))
        return loss.item()

    def _disturbed(self, greys):
        count, rng = len(greys), self.rng
        looks = varied_looks(self.appearance, count, rng, self.k, guessed=False)
        looks = replace(looks, shades=looks.shades * 0, texture=looks.texture * 0, rim=looks.rim * 0, noise=looks.noise * rng.uniform(0, self.k("dist", 0.8), (count, 1)), saturation=looks.saturation * 0 + [-12, 12])
        noise = render(torch.zeros(greys.shape, dtype=torch.int16), looks, rng)
        gain, offset = (torch.tensor(v).float() for v in (rng.lognormal(0, 0.05, (count, 1, 1, 1)), rng.normal(0, 0.05, (count, 1, 1, 1))))
        return greys * gain + offset + noise
