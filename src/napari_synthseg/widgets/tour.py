"""Leading the user through places of a result, the most important first."""

from collections.abc import Mapping

import numpy as np

from napari_synthseg.volumes import Shape
from napari_synthseg.widgets.session import Session
from napari_synthseg.widgets.view import go_to

_SAME_PLACE = 24  # voxels


class Tour:
    def __init__(self, session: Session, noun: str, *, width: int) -> None:
        """`width` is how many voxels fill the view at each place."""
        self._session, self._noun, self._width = session, noun, width
        self._visited: list[Shape] = []
        self._result: object = None

    def go_on(self, result: object, places: Mapping[Shape, float]) -> None:
        """Show the weightiest place that is far from those seen so far. Another result starts the tour afresh."""
        session = self._session
        if result is not self._result:
            self._result, self._visited = result, []
        for place in sorted(places, key=places.__getitem__, reverse=True):
            if all(np.linalg.norm(np.subtract(place, seen)) > _SAME_PLACE for seen in self._visited):
                self._visited.append(place)
                go_to(session.viewer, session.scan, place, width=self._width)
                session.activity.say(f"{self._noun.capitalize()} {len(self._visited)} is in the middle of the view.")
                return
        self._visited = []
        session.activity.say(f"Those were all the {self._noun}s in what has been segmented.")
