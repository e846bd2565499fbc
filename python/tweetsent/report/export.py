"""Writes a report's tables as JSON or as a workbook, with contact details masked as on the page."""

from typing import IO, Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent import _core
from tweetsent.files.conversion import cast_to_text, to_string_array
from tweetsent.report.masking import mask_contacts, mask_note
from tweetsent.report.tables import ReportTables

# Only a value with one of these can hold a contact detail. The full search is far slower.
POSSIBLE_CONTACT = r"(?is)\p{Nd}.*\p{Nd}|.[@＠]|[(\[]at|[?=]"
# A sheet holds 1,048,576 rows, one of which is the header.
MAX_SHEET_ROWS = 2**20 - 1


def write_json(report: ReportTables, file: IO[bytes]) -> None:
    """Write one object: the report's attributes, and each table as a list of rows."""
    tables = {name: table.to_pylist() for name, table in _collect_tables(report).items()}
    file.write(msgspec.json.encode(_collect_attributes(report) | tables) + b"\n")


def write_workbook(report: ReportTables, file: IO[bytes]) -> None:
    """Write a sheet of the report's attributes, and one for each table that has rows."""
    pairs = [
        (name, str(item))
        for name, value in _collect_attributes(report).items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
    overview = pa.table(list(map(list, zip(*pairs, strict=True))), ["attribute", "value"])
    workbook = _core.Sheet()
    for name, table in ({"summary": overview} | _collect_tables(report)).items():
        # The timeline of each topic does not fit in a cell.
        table = table.drop_columns([column for column in ["trend"] if column in table.column_names])
        for part, start in enumerate(range(0, len(table), MAX_SHEET_ROWS), 1):
            workbook.add_sheet(f"{name} {part}" if start else name)
            workbook.append([pa.array([column]) for column in table.column_names])
            workbook.append(list(map(_to_cells, table.slice(start, MAX_SHEET_ROWS).columns)))
    workbook.save(file)


def _collect_attributes(report: ReportTables) -> dict[str, Any]:
    def format_text(text: str) -> str:
        text = text.encode(errors="backslashreplace").decode()
        return text if report.show_contacts else mask_note(text)

    return {
        "title": format_text(report.title),
        "findings": [text.encode(errors="backslashreplace").decode() for text in report.findings],
        "notes": list(map(format_text, report.notes)),
        "model": report.model_version,
        "target_model": report.target_model_version,
        "classes": list(report.classes),
        "where": list(map(format_text, report.where)),
        "rows": report.rows,
        "excluded": report.excluded,
        "unanswered": report.unanswered,
        "effective_posts": report.effective_posts,
        "step": report.step,
        "timezone": report.timezone,
    }


def _collect_tables(report: ReportTables) -> dict[str, pa.Table]:
    groups = [
        table.add_column(0, "grouping", pa.repeat(grouping, len(table)))
        for grouping, table in report.groups.items()
    ]
    examples = [
        {"side": side, "group": group, "score": explanation.score, "text": explanation.text}
        for side, explanations in report.examples.items()
        for explanation, group in zip(explanations, report.example_groups[side], strict=True)
    ]
    tables = {
        "totals": report.totals,
        "corrected": report.corrected,
        "topics": report.topics,
        "timeline": report.timeline,
        "notable_periods": report.notable_periods,
        "period_topics": report.period_topics,
        "groups": pa.concat_tables(groups, promote_options="default"),
        "group_topics": report.group_topics,
        "group_timelines": report.group_timelines,
        "task_shares": report.task_shares,
        "phrases": report.phrases,
        "examples": pa.Table.from_pylist(examples),
    }
    return {
        name: table if report.show_contacts else _mask_groups(table)
        for name, table in tables.items()
        if table is not None
    }


def _mask_groups(table: pa.Table) -> pa.Table:
    if "group" not in table.column_names:
        return table
    names = table["group"].cast(pa.string()).combine_chunks()
    is_candidate = pc.fill_null(pc.match_substring_regex(names, POSSIBLE_CONTACT), False)
    masked = to_string_array(list(map(mask_contacts, names.filter(is_candidate).to_pylist())))
    column = pc.replace_with_mask(names, is_candidate, masked.cast(names.type))
    return table.set_column(table.column_names.index("group"), "group", column)


def _to_cells(column: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(pa.float64()).combine_chunks()
    if pa.types.is_list(column.type):
        column = pc.binary_join(column, "\n")
    return cast_to_text(column)
