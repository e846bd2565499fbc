"""`tweetsent serve` as a process on loopback. Rounds alternate between the server and its baseline,
and each ratio is the median over the rounds. Linux only."""

import itertools
import json
import os
import time
from collections import Counter
from pathlib import Path
from statistics import median

import numpy as np
import pytest

import load
import servers
import tweetsent
from tweetsent.utils.formatting import format_count

ROUND_COUNT = 9
# Under 1, the runs are shorter.
SCALE = float(os.environ.get("TWEETSENT_BENCH_SCALE", "1"))
EMPTY_SERVER = (
    "-c",
    f"import sys; sys.path[:0] = {[str(Path(m.__file__).parent) for m in (load, servers)]}; "
    "import load; load.serve_empty_endpoint()",
)


@pytest.fixture(scope="module")
def server(posts):
    with servers.run_server("--model", "cnn") as server:
        assert server.predict(posts[-10_000:])[0] == 200
        yield server


def check_scores(bodies, expected):
    scores = [row["score"] for body in bodies for row in json.loads(body)["predictions"]]
    np.testing.assert_allclose(np.array(scores, float), expected, atol=1e-4)


def put_ratios(tables, row, unit_count, rounds):
    """Each round has the wall-clock and CPU seconds of the server, then those of the baseline."""
    seconds, cpu_seconds, baseline_seconds, baseline_cpu_seconds = np.transpose(rounds)
    cells = {
        "Texts/s": unit_count / median(seconds),
        "Baseline/s": unit_count / median(baseline_seconds),
        "Ratio": median(baseline_seconds / seconds),
        "Ratio by CPU time": median(baseline_cpu_seconds / cpu_seconds),
    }
    tables.put("server", row, cells)


@pytest.mark.parametrize("connection_count", [1, 16])
def test_one_text(server, posts, tables, connection_count):
    request_count, rounds = int(10_000 * SCALE), []
    with servers.run_server(program=EMPTY_SERVER) as empty_server:
        for texts in itertools.islice(
            itertools.batched(posts, request_count, strict=False), ROUND_COUNT
        ):
            requests = [load.encode_request([text]) for text in texts]
            *seconds, bodies = load.time_requests(server, requests, connection_count)
            rounds.append(
                [*seconds, *load.time_requests(empty_server, requests, connection_count)[:2]]
            )
            check_scores(bodies, tweetsent.score(texts))
    row = f"One text, {format_count(connection_count, 'connection')}, against an empty endpoint"
    put_ratios(tables, row, request_count, rounds)


@pytest.mark.parametrize("connection_count", [1, 4])
def test_lists(server, posts, tables, connection_count):
    text_count, rounds = 1000 * int(50 * SCALE), []
    for texts in itertools.islice(itertools.batched(posts, text_count, strict=False), ROUND_COUNT):
        lists = list(map(list, itertools.batched(texts, 1000, strict=True)))
        requests = list(map(load.encode_request, lists))
        *seconds, bodies = load.time_requests(server, requests, connection_count)
        start, cpu_start = time.perf_counter(), time.process_time()
        scores = list(map(tweetsent.score, lists))
        rounds.append([*seconds, time.perf_counter() - start, time.process_time() - cpu_start])
        check_scores(bodies, np.concatenate(scores))
    put_ratios(
        tables,
        f"1,000 texts, {format_count(connection_count, 'connection')}, against `score`",
        text_count,
        rounds,
    )


@pytest.mark.parametrize(("model", "text_count"), [("cnn", 1000), ("bert", 10)])
def test_overload(posts, tables, model, text_count):
    """Four times as many clients as the queue holds retry at once, for a minute."""
    lists = [posts[start : start + text_count] for start in range(0, 50 * text_count, text_count)]
    expected = [tweetsent.score(texts, model) for texts in lists]
    requests, statuses = list(map(load.encode_request, lists)), Counter()
    resident_bytes = {}
    with servers.run_server("--model", model, "--max-queue", 16) as server:
        start = time.monotonic()
        get_elapsed_quarters = lambda: int((time.monotonic() - start) / (15 * SCALE))
        stream = itertools.takewhile(
            lambda _: get_elapsed_quarters() < 4, itertools.cycle(requests)
        )
        for index, status, body in load.send_requests(server, stream, 64):
            statuses[status] += 1
            if status == 200:
                assert body.count(b'{"label"') == text_count
                # Parsing every response would make the client the bottleneck.
                if statuses[200] % 16 == 1:
                    check_scores([body], expected[index % len(lists)])
                peak = load.read_peak_resident_bytes(server)
                resident_bytes[get_elapsed_quarters()] = peak
        assert set(statuses) == {200, 503}
        assert server.read_metric("tweetsent_texts_total") == statuses[200] * text_count
        assert server.read_metric("tweetsent_queue_requests") == 0
    first, *_, last = resident_bytes.values()
    assert last < 1.1 * first
    cells = {"Answered": f"{statuses[200]:,}", "Refused with 503": f"{statuses[503]:,}"}
    cells |= {"Peak MB after 15 s": first / 1e6, "After 60 s": last / 1e6}
    tables.put("overload", f"`{model}`, {text_count:,} texts", cells)
