"""What a real server process answers to valid and invalid requests."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import tweetsent
from servers import JSON_HEADERS, read_response
from small_models import build_small_model

TEXTS = ["I love it 😍", None, "", 'I "hate" it\n', "Qué día tan bonito, me encanta", "cut \ud83d"]


def assert_rows_equal(rows, predictions):
    expected_rows = predictions.to_list()
    for row, expected in zip(rows, expected_rows, strict=True):
        assert row.pop("probabilities") == pytest.approx(expected.pop("probabilities"), abs=1e-4)
        assert row == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("copy_count", [0, 1, 300], ids=["empty", "inline", "queued"])
@pytest.mark.parametrize("min_confidence", [0, 0.9])
def test_predictions_equal_the_python_api(default_server, copy_count, min_confidence):
    texts = TEXTS * copy_count
    status, body = default_server.predict(texts, min_confidence=min_confidence)
    assert status == 200
    assert (body["model_version"], body["task"]) == (tweetsent.load().version, "sentiment")
    assert_rows_equal(body["predictions"], tweetsent.predict(texts, min_confidence=min_confidence))


def test_the_default_server_has_every_bundled_task(default_server):
    tasks = default_server.request("GET", "/v1/tasks")[1]["tasks"]
    served = {(task["task"], task["with_target"]) for task in tasks}
    bert = tweetsent.load("bert")
    assert served >= {(n, False) for n in bert.tasks} | {(n, True) for n in bert.target_tasks}


def test_concurrent_requests_get_their_own_rows(default_server):
    requests = [[f"I {verb} it"] * (1000 + i) for i in range(8) for verb in ("love", "hate")]
    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(default_server.predict, requests))
    for texts, (_, body) in zip(requests, responses, strict=True):
        labels = [row["label"] for row in body["predictions"]]
        assert labels == ["positive" if "love" in texts[0] else "negative"] * len(texts)


@pytest.mark.parametrize(
    "fields",
    [{"task": "emotion"}, {"target": "Acme"}, {"target": ["day", None, "acme", "", "wow"]}],
    ids=str,
)
def test_tasks_and_targets(small_server, fields):
    texts = ["day", "bad acme", "good @acme", "wow", None]
    status, body = small_server.predict(texts, **fields)
    assert status == 200
    assert_rows_equal(body["predictions"], build_small_model().predict(texts, **fields))


def test_a_task_goes_to_the_model_that_has_it(small_server):
    _, body = small_server.predict(["good", "good"], task="ranking", features=[[0, 0], [9, 0]])
    assert [row["label"] for row in body["predictions"]] == ["positive", "negative"]
    assert body["model_version"] != small_server.predict([])[1]["model_version"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({}, "missing required field `texts`"),
        ({"texts": "good"}, "Expected `array`, got `str`"),
        ({"texts": ["good", 1]}, "texts[1]"),
        ({"texts": ["good"] * 6}, "6 items; the limit is 5"),
        ({"texts": [], "model": "./other"}, "unknown field `model`"),
        ({"texts": [], "min_confidence": 2}, "min_confidence"),
        ({"texts": [], "task": "irony"}, "one of 'sentiment', 'emotion', 'ranking'"),
        ({"texts": [], "task": "emotion", "target": "a"}, "takes a target for 'emotion'"),
        ({"texts": ["good"], "target": ["a", "b"]}, "one for each of 1 texts"),
        ({"texts": ["good"], "target": " @"}, "must be a name"),
        ({"texts": ["good"], "target": "a" * 201}, "length <= 200"),
        ({"texts": ["good"], "features": [[1, 2]]}, "takes no features"),
        ({"texts": ["good"], "task": "ranking"}, "2 numbers for each of 1"),
        ({"texts": ["good"], "task": "ranking", "features": [[1e39, 0]]}, "features[0][0]"),
        ({"texts": [], "\ud83d": 1}, "surrogates"),
        (b"", "not valid JSON"),
        (b'{"texts": ["caf\xe9"]}', "not valid JSON"),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_an_invalid_request_gets_422_with_its_cause(small_server, body, message):
    data = body if isinstance(body, bytes) else json.dumps(body)
    status, response = small_server.request("POST", "/v1/predict", data)
    assert status == 422
    assert message in response["detail"]


def test_a_text_over_one_megabyte_gets_422(default_server):
    status, body = default_server.predict(["good", "a" * 1_000_001])
    assert (status, "1 MB" in body["detail"]) == (422, True)


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({}, 415),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({"Content-Type": "Application/JSON; charset=utf-8"}, 200),
    ],
    ids=str,
)
def test_only_json_is_accepted(small_server, headers, expected_status):
    status, _ = small_server.request("POST", "/v1/predict", '{"texts": []}', headers)
    assert status == expected_status


@pytest.mark.parametrize(
    ("host", "expected_status"),
    [
        ("localhost:8000", 200),
        ("[::1]:8000", 200),
        ("sentiment.EXAMPLE", 200),
        ("other.example", 400),
        ("localhost.other.example", 400),
        ("127.0.0.1.other.example", 400),
        ("[", 400),
    ],
)
def test_the_host_header_is_checked(small_server, host, expected_status):
    assert small_server.request("GET", "/health", headers={"Host": host})[0] == expected_status


def test_a_request_to_upgrade_to_http2_keeps_its_body(small_server):
    headers = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    with small_server.connect() as connection:
        for _ in range(2):
            connection.request("POST", "/v1/predict", '{"texts": ["good"]}', JSON_HEADERS | headers)
            assert read_response(connection)[1]["predictions"][0]["label"] == "positive"


def test_other_paths_and_methods_get_json_errors(small_server):
    assert small_server.request("GET", "/docs") == (404, {"detail": "Not Found"})
    assert small_server.request("GET", "/v1/predict") == (405, {"detail": "Method Not Allowed"})


def test_metrics_count_requests_and_texts(default_server):
    def read_counts():
        name = "tweetsent_request_duration_seconds_count"
        request_counts = [default_server.read_metric(name, status=s) for s in ("200", "422")]
        return [*request_counts, default_server.read_metric("tweetsent_texts_total")]

    before = read_counts()
    default_server.predict(["good", "bad", None])
    default_server.predict([1])
    assert [new - old for new, old in zip(read_counts(), before, strict=True)] == [1, 1, 3]


def test_nothing_from_a_request_is_logged_or_in_the_metrics(default_server):
    secret = "confidential"
    default_server.predict([secret])
    default_server.predict([secret], task=secret, **{secret: 1})
    default_server.request("GET", f"/{secret}?text={secret}", headers={"Host": secret})
    assert secret not in default_server.request("GET", "/metrics")[1]
    assert default_server.read_log() == f"Listening on {default_server.url}\n"
