import h5py
import numpy as np
import pytest

# y, x, radius and added attenuation per pixel.
DISCS = ((3, -2, 32, 0.01), (-12, 10, 9, 0.02), (14, -12, 7, -0.01))


class Phantom:
    """Discs whose projections are known in closed form, so that they owe nothing to our projector."""

    def __init__(self, degrees=None, centre=50.5, rows=3, columns=96):
        self.degrees = np.arange(0, 180, 1.5) if degrees is None else np.asarray(degrees, float)
        self.centre = centre
        turn, place = np.radians(self.degrees)[:, None, None], np.arange(columns)[:, None] + np.linspace(-0.4, 0.4, 5)
        self.sinogram = sum(
            2 * mu * np.sqrt(np.maximum(0, r**2 - (place - centre - x * np.cos(turn) + y * np.sin(turn)) ** 2))
            for y, x, r, mu in DISCS
        ).mean(axis=-1)
        gain = np.random.default_rng(0).uniform(18_000, 22_000, (rows, columns))
        self.darks = np.full((2, rows, columns), 100, np.uint16)
        self.flats = np.round(self.darks + gain).astype(np.uint16)
        self.images = np.round(100 + gain * np.exp(-self.sinogram[:, None])).astype(np.uint16)

        down, across = np.mgrid[:columns, :columns] - columns // 2
        to_edges = [np.hypot(down - y, across - x) - r for y, x, r, _ in DISCS]
        self.truth = sum(mu * (edge < 0) for edge, (*_, mu) in zip(to_edges, DISCS, strict=True))
        self.clear = (np.abs(to_edges).min(axis=0) > 3) & (to_edges[0] < 0)

    def given(self, **changes):
        """The keywords of `reconstruct`."""
        known = {"flats": self.flats, "darks": self.darks, "angles": self.degrees, "centre": self.centre}
        return {"source": self.images, **known, **changes}

    def save(self, path, **changes):
        datasets = {"data": self.images, "data_white": self.flats, "data_dark": self.darks, "theta": self.degrees}
        with h5py.File(path, "w") as file:
            for name, values in (datasets | changes).items():
                if values is not None:
                    file[f"exchange/{name}"] = values
        return path

    def error(self, image):
        return np.sqrt(np.mean((image - self.truth)[self.clear] ** 2)) / 0.01

    def check(self, image):
        for attenuation in 0.01, 0.03:
            assert image[self.clear & np.isclose(self.truth, attenuation)].mean() == pytest.approx(
                attenuation, rel=0.02
            )
        assert self.error(image) < 0.05


@pytest.fixture
def make_phantom():
    return Phantom


@pytest.fixture
def phantom():
    return Phantom()
