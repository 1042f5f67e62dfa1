"""Lines of `key = value`, perhaps in [sections]."""

from collections.abc import Callable, Mapping
from pathlib import Path

from napari_synthseg.errors import InputError
from napari_synthseg.volumes.limits import MAX_HEADER_BYTES


def header_lines(path: Path, last: Callable[[bytes], bool] = lambda _: False) -> list[bytes]:
    """A header's lines with their endings, up to the `last` one, after which voxels may follow."""
    with path.open("rb") as file:
        head = file.read(MAX_HEADER_BYTES + 1)
    lines = []
    for line in head.split(b"\n"):
        lines.append(line + b"\n")
        if last(line):
            break
    if sum(map(len, lines)) > MAX_HEADER_BYTES:
        raise InputError(f"{path} is no header: a header has at most {MAX_HEADER_BYTES:,} bytes.")
    return lines


class Fields:
    """The values of a header by key, in any case. In a section, the key is "[section] key"."""

    def __init__(self, path: Path, lines: list[bytes]) -> None:
        self.path = path
        self._values: dict[str, str] = {}
        section = ""
        for line in b"".join(lines).decode("utf-8-sig", errors="replace").splitlines():
            key, equals, value = (part.strip() for part in line.partition("="))
            if equals:
                self._values.setdefault(f"{section}{key}".lower(), value)
            elif key.startswith("["):
                section = f"{key} "

    def __contains__(self, key: str) -> bool:
        return key.lower() in self._values

    def text(self, key: str, default: str | None = None) -> str:
        value = self._values.get(key.lower(), default)
        if value is None:
            raise InputError(f"{self.path} has no line '{key} = …'. It must be a header in ASCII or UTF-8.")
        return value

    def numbers[T](self, key: str, kind: Callable[[str], T], default: str | None = None) -> list[T]:
        text = self.text(key, default)
        try:
            return [kind(word) for word in text.split()]
        except ValueError:
            example = "512" if kind is int else "0.65"
            raise InputError(
                f"{self.path}: {key} is {text!r}. Write numbers like {example}, with spaces between."
            ) from None

    def integer(self, key: str, default: str | None = None) -> int:
        numbers = self.numbers(key, int, default)
        if len(numbers) != 1:
            raise InputError(f"{self.path}: {key} is {self.text(key)!r}, but must be one whole number.")
        return numbers[0]

    def choice[T](self, key: str, meanings: Mapping[str, T], default: str | None = None) -> T:
        text = self.text(key, default)
        for word, meaning in meanings.items():
            if word.lower().split() == text.lower().split():
                return meaning
        raise InputError(f"{self.path}: {key} is {text!r}, but only these can be read: {', '.join(meanings)}.")
