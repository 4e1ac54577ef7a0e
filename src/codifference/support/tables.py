"""CSV files: read by column name as people save them, and written so that text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from codifference.support.errors import InputError
from codifference.support.files import read_text, staged_file

_DELIMITERS = ",;\t|"
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_UNIT = re.compile(r"\(.*\)|\[.*\]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

# The columns wanted: names, or a mapping from each name to its other accepted spellings.
Columns = Sequence[str] | Mapping[str, Sequence[str]]


class HeaderError(InputError):
    """No line of a table names all the columns that were asked for."""


@dataclass(frozen=True)
class Row:
    """One line of a table. Errors name the file, the line and the value."""

    path: Path
    line: int
    cells: dict[str, str]

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {message}")

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise self.error(f"{column} is empty")
        return self.cells[column]

    def number(self, column: str) -> float:
        """A number with a decimal point or a decimal comma."""
        return float(self._decimal(column))

    def integer(self, column: str) -> int:
        """A whole number, which may be written as 12.0."""
        text = self.text(column)
        if _THOUSANDS.fullmatch(text):
            raise self.error(f"{column} {text!r} is ambiguous; write it with digits alone")
        value = self._decimal(column)
        if value != value.to_integral_value():
            raise self.error(f"{column} must be a whole number, not {text!r}")
        return int(value)

    def _decimal(self, column: str) -> Decimal:
        text = self.text(column)
        if not _NUMBER.fullmatch(spelled := text.replace(",", ".")):
            raise self.error(f"{column} must be a number, not {text!r}")
        return Decimal(spelled)


def read_table(
    path: Path | str, columns: Columns, optional: Columns = (), *, needed: str = ""
) -> list[Row]:
    """The rows under the first line that names all of `columns`. Other columns are ignored.

    Commas, semicolons, tabs or bars may separate the cells. Letter case, spaces, blank rows and
    lines above the header do not matter. `optional` columns are in `Row.cells` if present.
    `needed` lists the columns for an error, where `columns` alone would mislead.
    """
    path, text = Path(path), read_text(path)
    required = _spellings(columns)
    known = _spellings(optional) | required
    nearest: set[str] = set()
    for delimiter in _DELIMITERS:
        lines = iter(_split(path, text, delimiter))
        for _, cells in lines:
            header = [
                known.get(_plain(cell)) or known.get(_plain(_UNIT.sub("", cell))) for cell in cells
            ]
            present = set(required.values()).intersection(header)
            if len(present) == len(columns):
                return _rows(path, header, cells, lines)
            nearest = max(nearest, present, key=len)
    missing = ", ".join(name for name in columns if name not in nearest)
    raise HeaderError(
        f"{path} needs a header row with {needed or ', '.join(columns)}; it lacks {missing}"
    )


def write_table(path: Path | str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file. Text that a spreadsheet would run as a formula gets a leading quote."""
    # A file name that is not UTF-8 is spelled out, so that the table stays readable.
    text: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
    with staged_file(path) as scratch, scratch.open("w", **text) as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def _plain(name: str) -> str:
    """A column's name without case or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def _spellings(columns: Columns) -> dict[str, str]:
    others = columns if isinstance(columns, Mapping) else {}
    return {_plain(word): name for name in columns for word in (name, *others.get(name, ()))}


def _split(path: Path, text: str, delimiter: str) -> Iterable[tuple[int, list[str]]]:
    # The added blank line comes out as an empty row, unless an open quote swallows it.
    reader = csv.reader(io.StringIO(text + "\n\n"), delimiter=delimiter, skipinitialspace=True)
    line, next_line = 1, 1
    try:
        for cells in reader:
            line, next_line = next_line, reader.line_num + 1
            yield line, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"{path}, line {next_line}: {error}") from None
    if cells:
        raise InputError(f"{path}, line {line}: a quotation mark is never closed")


def _rows(
    path: Path, header: list[str | None], titles: list[str], lines: Iterable[tuple[int, list[str]]]
) -> list[Row]:
    for name in filter(None, header):
        if header.count(name) > 1:
            raise InputError(f"{path} has two columns for {name}")
    rows = []
    for line, cells in lines:
        if not any(cells) or cells == titles:
            continue
        padded = cells + [""] * (len(header) - len(cells))
        row = Row(path, line, {name: padded[at] for at, name in enumerate(header) if name})
        if any(cells[len(header) :]):
            raise row.error(f"there are {len(cells)} cells under a header of {len(header)}")
        rows.append(row)
    return rows
