"""Streaming readers, writers and the operations on whole files. Importing this loads pyarrow."""

from tweetsent.files.cleaning import clean_file
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.evaluation import evaluate_file
from tweetsent.files.input_info import CsvDialect, InputInfo
from tweetsent.files.labels import read_labeled_texts
from tweetsent.files.options import ReadOptions
from tweetsent.files.output import Output
from tweetsent.files.scoring import score_file
from tweetsent.files.source import Batch, Source

__all__ = [
    "Batch",
    "CsvDialect",
    "InputInfo",
    "Output",
    "ReadDiagnostics",
    "ReadOptions",
    "Source",
    "clean_file",
    "evaluate_file",
    "read_labeled_texts",
    "score_file",
]
