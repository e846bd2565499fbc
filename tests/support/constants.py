"""Values that several test modules share."""

from pathlib import Path

FIXTURES_DIRECTORY = Path(__file__).parents[1] / "fixtures"
LABEL_KEYWORDS = {"negative": "awful", "neutral": "monday", "positive": "lovely"}
RELEASED_FIXTURES_DIRECTORY = FIXTURES_DIRECTORY / "released-0.1.0"
