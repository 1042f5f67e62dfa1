"""The peer's side of each row of speed.py. Every function runs in a process of its own."""

import math
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from speed_inputs import FIBRE_RADIUS, FIBRES, PHASES, SPHERE_RADIUS, SPHERES
from speed_processes import seconds_of

if TYPE_CHECKING:
    import numpy as np

_WINDOW = 64
_TRAINING_BATCH = 2
_FRACTION_A_MINUTE = 0.003  # of the paper's training: about what the peer gets through on two cores
_NON_LOCAL_MEANS = 8  # the paper's sigma


class Tuning(NamedTuple):
    """How MONAI's network runs."""

    device: str
    precision: str
    channels_last: bool

    def __str__(self) -> str:
        return self.precision + ", channels last" * self.channels_last

    @property
    def windows(self) -> int:
        return 4 if self.device == "cpu" else 32

    def network(self) -> Any:
        import torch
        from monai.networks.nets import UNet

        network = UNet(3, 1, PHASES, (16, 32, 64, 128), (2, 2, 2), num_res_units=2).to(self.device)
        return network.to(memory_format=torch.channels_last_3d) if self.channels_last else network

    def logits(self, network: Any, greys: Any) -> Any:
        import torch

        half = self.precision != "float32"
        with torch.autocast(greys.device.type, getattr(torch, self.precision) if half else None, enabled=half):
            return network(greys)


def pack(edge: int, threads: int) -> tuple[float, list[float]]:
    """Seconds, and the fractions of fibres and spheres.

    Asked for a porosity, `cylinders` makes three passes and overshoots. So the count that gives the fraction is found
    on a smaller volume, outside the clock, and it makes one.
    """
    import numpy as np
    import porespy

    porespy.settings.ncores = threads

    def fibres(side: int, radius: int, count: int) -> np.ndarray:
        return ~porespy.generators.cylinders([side] * 3, radius, count, phi_max=90, theta_max=90, seed=0)

    def spheres(taken: np.ndarray, radius: int) -> np.ndarray:
        return porespy.generators.random_spheres(im=taken, r=radius - 1, phi=SPHERES, edges="extended", seed=0)

    guess = math.ceil(FIBRES * edge**2 / (math.pi * FIBRE_RADIUS**2))
    trial = fibres(edge // 2, FIBRE_RADIUS // 2, guess)
    count = max(round(guess * math.log(1 - FIBRES) / math.log(1 - trial.mean())), 1)
    spheres(trial[:64, :64, :64].copy(), SPHERE_RADIUS)
    start = time.perf_counter()
    first = fibres(edge, FIBRE_RADIUS, count)
    both = spheres(first, SPHERE_RADIUS)
    return time.perf_counter() - start, [float(first.mean()), float(np.mean(both & ~first))]


def score(truth_file: Path) -> tuple[float, float]:
    """Seconds, and the accuracy."""
    import numpy as np
    import tifffile
    from sklearn.metrics import confusion_matrix

    truth = tifffile.imread(truth_file)
    labels = np.roll(truth, 1, axis=2)
    confusion_matrix(truth[:2].ravel(), labels[:2].ravel())
    start = time.perf_counter()
    counts = confusion_matrix(truth.ravel(), labels.ravel(), labels=range(PHASES + 1))
    return time.perf_counter() - start, float(counts.trace() / counts.sum())


def matrix_product(device: str) -> float:
    """FLOP/s in float32: the best of several tries, and on a CPU of the three libraries that are at hand."""
    import torch

    side = 2048 if device == "cpu" else 8192
    matrix = torch.randn(side, side, device=device)
    products = [lambda: matrix @ matrix]
    if device == "cpu":
        products.append(lambda: matrix.numpy() @ matrix.numpy())
    if device == "cpu" and torch.backends.mkldnn.is_available():
        products.append(partial(torch.nn.functional.linear, matrix.to_mkldnn(), matrix.to_mkldnn()))
    return 2 * side**3 / min(seconds_of(multiply, device) for multiply in products for _ in range(5))


def tune_monai(device: str) -> Tuning:
    """The precision and memory layout in which it is fastest here."""
    import torch

    def seconds(tuning: Tuning) -> float:
        network, greys = tuning.network().eval(), torch.randn(tuning.windows, 1, *[_WINDOW] * 3, device=device)
        with torch.inference_mode():
            return min(seconds_of(lambda: tuning.logits(network, greys), device) for _ in range(3))

    precisions = "float32", "bfloat16" if device == "cpu" else "float16"
    return min((Tuning(device, *choice) for choice in product(precisions, (False, True))), key=seconds)


def segment(scan_file: Path, out: Path, views: int, tuning: Tuning) -> None:
    """The weights are random, which costs the same."""
    import tifffile

    greys = tifffile.imread(scan_file).astype("float32")
    greys /= 255
    tifffile.imwrite(out, _monai_labels(tuning.network(), greys, views, tuning))


def triple_unet(edge: int, device: str) -> float:
    """Seconds for a cube, from those of a crop and the two numbers of windows. Files are left out."""
    import numpy as np
    import torch

    from napari_synthseg.inference.views import probabilities
    from napari_synthseg.networks.architectures import PAPER_WIDTHS, build_network

    network = build_network("triple-unet", 3, PHASES, PAPER_WIDTHS["triple-unet"]).eval().place(torch.device(device))
    window, step, _ = network.sweep
    across = 2 if device == "cpu" else 5
    crop = np.random.default_rng(0).standard_normal([window + (across - 1) * step] * 3, np.float32)
    probabilities(network, crop[:window, :window, :window], views=4)
    seconds = seconds_of(lambda: probabilities(network, crop, views=4), device)
    return seconds * ((math.ceil(max(edge - window, 0) / step) + 1) / across) ** 3


def train(case: Path, minutes: float, tuning: Tuning) -> tuple[float, int]:
    """The Dice on the case, and the number of steps. Generating the volumes and scoring are outside the minutes.

    It is scored with four views, with and without the paper's denoising, and the better counts.
    """
    from dataclasses import replace

    import numpy as np
    import torch
    from monai.losses import DiceCELoss

    import napari_synthseg as synthseg
    from napari_synthseg.imaging.greyscale import GreyScale
    from napari_synthseg.networks.model import phase_keys
    from napari_synthseg.progress import finish
    from napari_synthseg.recipe import Imaging
    from napari_synthseg.training.augmentation import disturbed
    from napari_synthseg.training.schedule import paper_schedule
    from napari_synthseg.volumes.denoise import denoised
    from napari_synthseg.workflow.volume_sets import VOLUMES, generate_sets

    clean = {"imaging": Imaging(blur=0, noise=(0,))}  # in the paper, the augmentations add both
    recipes = [synthseg.read_recipe(f"alsi-{number + 1}").model_copy(update=clean) for number in range(VOLUMES)]
    scale, schedule = GreyScale(110, 40), paper_schedule("single-unet", min(minutes * _FRACTION_A_MINUTE, 1), 3)
    patches = finish(generate_sets(recipes, scale, schedule, seed=0)).training
    black, white = scale.apply(np.array([0, 255])).tolist()

    torch.manual_seed(0)
    rng, network, loss = np.random.default_rng(0), tuning.network(), DiceCELoss(to_onehot_y=True, softmax=True)
    adam, scaler = torch.optim.Adam(network.parameters(), 1e-3), torch.GradScaler(enabled=tuning.precision == "float16")
    end, steps = time.perf_counter() + 60 * minutes, 0
    while time.perf_counter() < end:
        windows = [patches[index].read() for index in rng.integers(len(patches), size=_TRAINING_BATCH)]
        greys = torch.from_numpy(np.stack([disturbed(window.greys, black, white, rng) for window in windows]))
        targets = torch.from_numpy(np.stack([window.labels - 1 for window in windows])).to(tuning.device)
        adam.zero_grad()
        logits = tuning.logits(network, greys[:, None].to(tuning.device, torch.float32))
        scaler.scale(loss(logits.float(), targets[:, None])).backward()
        scaler.step(adam)
        scaler.update()
        steps += 1

    scan, keys = synthseg.read_volume(case / "image.tif"), phase_keys(synthseg.read_recipe(case / "recipe.toml"))
    truth = replace(synthseg.read_volume(case / "truth.tif"), phases=keys)

    def dice(sigma: float | None) -> float:
        labels = _monai_labels(network, scale.apply(denoised(scan, sigma).read()), 4, tuning)
        return synthseg.score(synthseg.Volume(labels, phases=phase_keys(recipes[0])), truth).mean_dice

    return max(dice(None), dice(_NON_LOCAL_MEANS)), steps


def _monai_labels(network: Any, greys: np.ndarray, views: int, tuning: Tuning) -> np.ndarray:
    """Views are averaged window by window, and labels taken slice by slice, which needs the least memory."""
    import torch
    from monai.inferers import sliding_window_inference

    def predict(windows: torch.Tensor) -> torch.Tensor:
        if views == 1:
            return tuning.logits(network, windows)
        turned = (tuning.logits(network, windows.rot90(view, (3, 4))).rot90(-view, (3, 4)) for view in range(views))
        return sum(logits.softmax(1, dtype=torch.float32) for logits in turned)

    network.eval()
    with torch.inference_mode():
        volume = torch.from_numpy(greys)[None, None].to(tuning.device)
        scores = sliding_window_inference(volume, (_WINDOW,) * 3, tuning.windows, predict, overlap=0.25)[0]
        return torch.stack([plane.max(0).indices.byte() + 1 for plane in scores.unbind(1)]).cpu().numpy()
