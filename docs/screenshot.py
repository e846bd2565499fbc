"""Make report.png, from invented posts about an invented railway. It needs Chromium."""

import random
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

from tweetsent.report import summarise

TEMPLATES_BY_CLASS = [
    (
        *("Stuck outside {} again, this is ridiculous", "Train to {} cancelled. Useless 😡"),
        *("The wifi to {} is so slow", "Filthy seats all the way to {}", "Late again at {}, ugh"),
        *("Not happy with the new fares to {}", "Rude staff at {} this morning"),
    ),
    (
        *("On the 8:15 to {}", "Does the late train stop at {}?", "Changing at {} in ten minutes"),
        *("The new timetable for {} starts on Monday", "Anyone else heading to {} today?"),
    ),
    (
        *("Love the new trains to {} 😍", "Lovely views on the way to {}", "Great coffee at {}"),
        *("Thanks to the helpful guard at {}", "Not bad at all, early into {}", "So comfy to {}!"),
    ),
]
DESTINATIONS = ("the coast", "the airport", "the harbour", "the old town", "the junction")
DISRUPTION_TEMPLATES = (
    "Signal failure near {}, what a shambles",
    "The replacement bus to {} is awful",
)
LINES = ("Coast Line", "City Line", "Valley Line")
START_DATE, DAY_COUNT, DISRUPTION_DAY = datetime(2026, 3, 1, tzinfo=UTC), 42, 24

if __name__ == "__main__":
    rng = random.Random(0)
    rows: list[tuple[str, str, str]] = []
    for day in range(DAY_COUNT):
        extra_negative_weight = 5 * 0.7 ** (day - DISRUPTION_DAY) if day >= DISRUPTION_DAY else 0
        post_count = int(rng.gauss(70, 8) * (4 + extra_negative_weight))
        class_weights = [1 + extra_negative_weight, 2, 2]
        for templates in rng.choices(TEMPLATES_BY_CLASS, class_weights, k=post_count):
            time = START_DATE + timedelta(day + rng.random())
            text = rng.choice(templates).format(rng.choice(DESTINATIONS))
            line = rng.choice(LINES)
            is_negative = templates is TEMPLATES_BY_CLASS[0]
            if is_negative and rng.random() > 1 / class_weights[0]:
                text, line = (
                    rng.choice(DISRUPTION_TEMPLATES).format(rng.choice(DESTINATIONS)),
                    LINES[0],
                )
            # A seat number keeps the posts from being copies of each other.
            rows.append((f"{text} (seat {len(rows)})", time.isoformat(), line))
    columns = dict(zip(("text", "date", "line"), map(list, zip(*rows, strict=True)), strict=True))
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        file = Path(directory, "report.html")
        summarise(columns, by="line", title="Invented posts about a railway").save(file)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 1500})
        page.goto(file.as_uri())
        page.screenshot(path=Path(__file__).with_name("report.png"))
