"""Writes a table in each file format, and reads the scores back, without tweetsent's own code."""

import gzip
import json

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import xlsxwriter
from python_calamine import CalamineWorkbook


def save_table(table, path):
    if path.suffix == ".parquet":
        pq.write_table(table, path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    elif path.suffix == ".json":
        path.write_text(json.dumps(table.to_pylist()))
    elif path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as workbook:
            sheet = workbook.add_worksheet()
            for column, name in enumerate(table.column_names):
                for row, cell in enumerate([name, *table[name].to_pylist()]):
                    sheet.write_string(row, column, cell)
    else:
        with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
            pa.csv.write_csv(table, file)


def read_csv(path):
    return pa.csv.read_csv(path, parse_options=pa.csv.ParseOptions(newlines_in_values=True))


def read_scores(path):
    if path.suffix == ".xlsx":
        sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
        return [np.nan if row[-1] == "" else row[-1] for row in sheet.to_python()[1:]]
    if path.suffix == ".json":
        return np.array([row["sentiment_score"] for row in json.loads(path.read_bytes())], float)
    read = {".parquet": pq.read_table, ".jsonl": pa.json.read_json}.get(path.suffix, read_csv)
    return read(path)["sentiment_score"].to_numpy()
