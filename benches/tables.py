"""The tables of a run, as Markdown. On a page, each stands under `<!-- table: NAME -->`."""

import math
import re
from collections import defaultdict

from tweetsent.utils.formatting import format_table

SIZES = (1, 100, 10_000, 100_000, 1_000_000)


class Tables:
    def __init__(self):
        self.rows = defaultdict(lambda: defaultdict(dict))
        self._peers = defaultdict(dict)
        self._seconds = {}

    def put(self, table, row, cells):
        self.rows[table][row] |= cells

    def put_rate(self, table, row, rate, *, peer):
        """With its ratio to each of the table's peers, which must therefore run first."""
        peers = self._peers[table]
        ratios = {} if peer else {f"Times {name}": rate / other for name, other in peers.items()}
        self.put(table, row, {"Texts/s": rate, **ratios})
        if peer:
            peers[row] = rate

    def put_size(self, table, row, size, seconds, cell):
        """Growth is the time for the largest size over that for a tenth of it."""
        self._seconds[table, row, size] = seconds
        self.put(table, row, {f"{size:,}": cell})
        if size == SIZES[-1] and (tenth := self._seconds.get((table, row, size // 10))):
            self.put(table, row, {"Growth": seconds / tenth})

    def to_markdown(self, table):
        rows = self.rows[table]
        columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
        lines = [
            [row, *(_format_cell(rows[row].get(column, "")) for column in columns)] for row in rows
        ]
        return format_table(["", *columns], lines, markdown=True) + "\n"

    def write(self, page):
        text = page.read_text("utf-8")
        for table in self.rows:
            mark = f"<!-- table: {table} -->\n"
            text = re.sub(rf"{re.escape(mark)}(\|.*\n)*", mark + self.to_markdown(table), text)
        page.write_text(text, "utf-8")


def _format_cell(cell):
    """A number has three significant digits."""
    if isinstance(cell, str) or not cell:
        return str(cell)
    digits = 2 - math.floor(math.log10(abs(cell)))
    return f"{round(cell, digits):,.{max(digits, 0)}f}"
