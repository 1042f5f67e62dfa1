"""A data frame on screen. Cells are formatted as they scroll into view, so a million objects are no burden."""

from collections.abc import Collection
from typing import Any

import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.analysis.tables import cell_text, unit_of

_ROOT = QModelIndex()


class FrameModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.frame = pd.DataFrame()
        self.headings: list[str] = []

    def rowCount(self, parent: Any = _ROOT) -> int:
        return len(self.frame)

    def columnCount(self, parent: Any = _ROOT) -> int:
        return len(self.headings)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return cell_text(self.frame.columns[index.column()], self.frame.iat[index.row(), index.column()])
        if role == Qt.ItemDataRole.TextAlignmentRole and index.column():
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.headings[section] if wanted else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self.headings):
            ascending = order == Qt.SortOrder.AscendingOrder
            self.fill(self.frame.sort_values(self.frame.columns[column], ascending=ascending), self.headings)

    def fill(self, frame: pd.DataFrame, headings: list[str]) -> None:
        self.beginResetModel()
        self.frame, self.headings = frame, headings
        self.endResetModel()


class FrameView(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.rows = FrameModel()
        self.setModel(self.rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setWordWrap(False)
        self.header, side = QHeaderView(Qt.Orientation.Horizontal), QHeaderView(Qt.Orientation.Vertical)
        self.header.setResizeContentsPrecision(30)
        self.header.setSectionsClickable(True)
        self.setHorizontalHeader(self.header)
        self.setVerticalHeader(side)
        side.setDefaultSectionSize(self.fontMetrics().height() + 6)
        side.hide()

    def show_numbers(self, frame: pd.DataFrame, specimen: Specimen) -> None:
        """Under the columns' own names, by which objects are chosen."""
        self.show_text(frame, [f"{column}\n{unit_of(column, specimen)}".strip() for column in frame])

    def show_text(self, frame: pd.DataFrame, headings: Collection[str] = ()) -> None:
        self.rows.fill(frame, list(headings or frame.columns))
        self.header.setSortIndicator(-1, Qt.SortOrder.DescendingOrder)
        self.resizeColumnsToContents()
