"""Results on standard output, as tables for people or JSON for programs."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Column, Table

Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    columns = [
        Column(text, justify="right" if index else "left", overflow="fold") for index, text in enumerate(headings)
    ]
    table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, collapse_padding=True)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False).print(table)
