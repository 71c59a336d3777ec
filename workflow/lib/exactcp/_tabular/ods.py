"""What calamine does not tell of an OpenDocument workbook: its size before it is unpacked, its errors and merges."""

from collections import defaultdict
from typing import IO
from xml.etree.ElementTree import iterparse

from exactcp._tabular.limits import check_size

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


class Survey:
    """Both are by sheet, and count from 1: `merged` holds (column, top, bottom), and `errors` (row, column, text)."""

    def __init__(self, path: str, content: IO[bytes]) -> None:
        self.merged: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
        self.errors: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
        for event, element in iterparse(content, ("start", "end")):
            if (event, element.tag) == ("start", f"{_TABLE}table"):
                title, height, width = element.attrib[f"{_TABLE}name"], 0, 0
            elif (event, element.tag) == ("end", f"{_TABLE}table-row"):
                row, right = height + 1, 0
                height += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                for cell in element:
                    column, right = right + 1, right + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                    if len(cell) or any(name.endswith(("value", "value-type")) for name in cell.attrib):
                        check_size(path, cells=height * (width := max(width, right)))
                    if (span := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                        self.merged[title].append((column, row, row + span - 1))
                    if cell.get(_TYPE) == "error":
                        text = "".join(cell.itertext())
                        self.errors[title].append((row, column, text if text.startswith("#") else "#VALUE!"))
                element.clear()
