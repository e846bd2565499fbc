"""Fills in the template. Jinja escapes every value, and a CSP forbids scripts and requests."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.inference.no_answer import REASON_DESCRIPTIONS, UNSUPPORTED_LANGUAGE
from tweetsent.report.aggregates.bias_correction import MIN_GROUP_LABELS
from tweetsent.report.aggregates.groups import HASHTAGS, MENTIONS, TERMS
from tweetsent.report.class_scheme import NET
from tweetsent.report.findings import format_points, join_quoted
from tweetsent.report.html.charts import TimeAxis, choose_net_ticks, get_minutes
from tweetsent.report.masking import mask_contacts, mask_note
from tweetsent.report.periods import format_time, format_time_range, get_period_ends, to_datetime
from tweetsent.report.tables import ReportTables
from tweetsent.utils.formatting import NEGATIVE_RGB, POSITIVE_RGB

MAX_PHRASES, MAX_TOPICS, MAX_CLASS_TOPICS, MAX_GROUP_CARDS = 10, 10, 5, 24
# A group's chart leaves out periods with fewer distinct posts, which show only noise.
MIN_CHARTED_POSTS = 3
NEUTRAL_RGB = 185, 191, 199
# Okabe and Ito's palette, which color-blind readers can tell apart.
CATEGORY_COLORS = "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #f0e442 #555555".split()  # noqa: SIM905

type Row = dict[str, Any]


def render_page(tables: ReportTables) -> str:
    """Return the HTML page for `tables`."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        count="{:,.0f}".format,
        percent="{:.1%}".format,
        points=format_points,
        quoted=join_quoted,
        topic_name=_format_topic_name,
        masked=str if tables.show_contacts else mask_contacts,
        masked_note=str if tables.show_contacts else mask_note,
    )
    view = _PageView(tables)
    environment.globals.update(report=tables, colors=_get_class_colors(tables))
    return environment.get_template("page.html").render(
        totals=tables.totals.to_pylist(),
        corrected=tables.corrected and tables.corrected.to_pylist(),
        timeline=view.prepare_timeline(),
        topics=view.prepare_topics(),
        task_shares=view.task_shares[None, None],
        groupings={
            name: view.prepare_grouping(name) for name, rows in tables.listed_groups.items() if rows
        },
        phrases={
            side: tables.phrases.filter(pc.field("side") == side)[:MAX_PHRASES].to_pylist()
            for side in tables.examples
        },
        reason_descriptions=REASON_DESCRIPTIONS,
        unsupported_language=UNSUPPORTED_LANGUAGE,
        min_group_labels=MIN_GROUP_LABELS,
    )


class _PageView:
    """Arranges the tables as the template's sections need them."""

    def __init__(self, tables: ReportTables) -> None:
        self._tables, self._axis = tables, None
        if tables.timeline is not None and tables.step is not None:
            self._axis = TimeAxis(tables.timeline, tables.step)
        self.task_shares = _group_rows(tables.task_shares.to_pylist(), "grouping", "group")
        self._group_topics = _group_rows(tables.group_topics.to_pylist(), "grouping", "group")

    def prepare_timeline(self) -> Row | None:
        tables, axis, step = self._tables, self._axis, self._tables.step
        if axis is None or tables.timeline is None or step is None:
            return None
        periods = tables.timeline.filter(axis.is_drawn)
        starts = axis.starts[axis.is_drawn]
        end = to_datetime(get_period_ends(starts, step)[-1])
        counts = [periods[f"n_{name}"].to_numpy() for name in tables.classes]
        ticks = _choose_scale(periods) if tables.ordered else []
        topics = _group_rows(tables.period_topics.to_pylist(), "start")
        notable = tables.notable_periods.sort_by("start")
        lefts, rights = (axis.get_positions(get_minutes(notable[x])) for x in ("start", "end"))
        return {
            "range": format_time_range(to_datetime(starts[0]), end, step),
            "ticks": axis.get_ticks(),
            "chart": self._draw_chart(periods, ticks),
            "volume": axis.draw_stack(starts, [*counts, periods["no_answer"].to_numpy()]),
            "max_posts": pc.max(periods["posts"]).as_py(),
            "outlier_count": tables.timeline["posts"].to_numpy()[~axis.is_drawn].sum(),
            "rows": [r | {"group": format_time(r["start"], step)} for r in periods.to_pylist()],
            "notable": [
                row
                | {
                    "name": format_time_range(row["start"], row["end"], step),
                    "left": left,
                    "right": right,
                    "topics": _group_by_side(
                        [x for x in topics[row["start"],] if row["measure"] in (NET, x["side"])]
                    ),
                }
                for row, left, right in zip(notable.to_pylist(), lefts, rights, strict=True)
            ],
        }

    def prepare_topics(self) -> dict[str, list[Row]]:
        topics = _group_by_side(self._tables.topics.to_pylist())
        limit = MAX_TOPICS if self._tables.ordered else MAX_CLASS_TOPICS
        topics = {side: rows[:limit] for side, rows in topics.items()}
        for row in (row for rows in topics.values() for row in rows):
            row["bars"] = self._axis and self._axis.draw_stack(self._axis.starts, [row["trend"]])[0]
        return topics

    def prepare_grouping(self, grouping: str) -> Row:
        tables, table = self._tables, self._tables.groups[grouping]
        rows = table.take(tables.listed_groups[grouping]).to_pylist()
        has_cards = grouping not in (HASHTAGS, MENTIONS)
        for index, row in enumerate(rows):
            row["has_card"] = has_cards and index < MAX_GROUP_CARDS and row["posts"] > 0
            row["topics"] = _group_by_side(self._group_topics[grouping, row["group"]])
            row["task_shares"] = self.task_shares[grouping, row["group"]]
            row["chart"] = None
        if tables.group_timelines is not None:
            periods = tables.group_timelines.filter(
                (pc.field("grouping") == grouping)
                & (pc.field("effective_posts") >= MIN_CHARTED_POSTS)
            )
            ticks = _choose_scale(periods) if tables.ordered else []
            for row in rows:
                if len(own := periods.filter(pc.equal(periods["group"], row["group"]))):
                    row["chart"] = self._draw_chart(own, ticks)

        # The second estimate is the better one, and orders the rows that have it.
        second = next(
            (
                prefix
                for prefix in ("target", "corrected")
                if any(row.get(f"{prefix}_net") is not None for row in rows)
            ),
            None,
        )
        if tables.ordered:
            rows.sort(key=lambda row: _get_sort_key(row, second))
        return {
            "count": len(table),
            "rows": rows,
            "second": second,
            "has_cards": has_cards,
            "is_name": grouping in (TERMS, MENTIONS),
        }

    def _draw_chart(self, periods: pa.Table, ticks: list[float]) -> Row:
        assert self._axis is not None
        if self._tables.ordered:
            net = self._axis.draw_net(periods, ticks[-1], ticks[0])
            return {"net": net, "labels": list(map(format_points, ticks))}
        counts = np.array([periods[f"n_{name}"].to_numpy() for name in self._tables.classes])
        stack = self._axis.draw_stack(
            get_minutes(periods["start"]), [*counts / counts.sum(0).clip(1)]
        )
        return {"net": None, "stack": stack, "labels": ["100%", "50%", "0"]}


def _choose_scale(periods: pa.Table) -> list[float]:
    """Span the estimates, and the intervals of all but the smallest periods."""
    nets = np.nan_to_num(periods["net"].to_numpy())
    widths = periods["net_high"].to_numpy() - periods["net_low"].to_numpy()
    margin = np.median(widths) / 2 if len(periods) else 1
    return choose_net_ticks(
        max(nets.min(initial=0) - margin, -1), min(nets.max(initial=-1) + margin, 1)
    )


def _format_topic_name(topic: Row) -> str:
    """Name the synonyms too, but not the inflections, which start alike."""
    names: dict[str, str] = {}
    for phrase in topic["phrases"]:
        names.setdefault(phrase[:3], phrase)
    return " / ".join(names.values())


def _get_sort_key(row: Row, second: str | None) -> float:
    nets = row.get(f"{second}_net"), row["net"]
    return next((net for net in nets if net is not None), np.inf)


def _group_rows(rows: list[Row], *columns: str) -> defaultdict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return groups


def _group_by_side(topics: list[Row]) -> dict[str, list[Row]]:
    return {side: rows for (side,), rows in _group_rows(topics, "side").items()}


def _get_class_colors(tables: ReportTables) -> list[str]:
    class_count = len(tables.classes)
    if not tables.ordered:
        extra_colors = (f"hsl({137 * index % 360} 45% 60%)" for index in range(class_count))
        return [*CATEGORY_COLORS, *extra_colors][:class_count]
    channels = [
        np.interp(np.linspace(0, 2, class_count), range(3), channel)
        for channel in zip(NEGATIVE_RGB, NEUTRAL_RGB, POSITIVE_RGB, strict=True)
    ]
    return [f"#{rgb.tobytes().hex()}" for rgb in np.rint(channels).astype(np.uint8).T]
