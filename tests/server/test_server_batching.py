"""The application in this process, with a model that waits until all requests are queued."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager
from dataclasses import replace

import numpy as np
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

import tweetsent
from small_models import build_small_model
from tweetsent.inference.loading import build_model
from tweetsent.inference.predictions import Predictions
from tweetsent.server import create_app
from tweetsent.server.tasks import ServedTask
from tweetsent.storage.config import TaskSpec

SCOPE = {
    "type": "http",
    "method": "POST",
    "headers": [(b"content-type", b"application/json")],
}


async def post(app, request, path="/v1/predict"):
    """Returns the status and the body, or `None` if nothing was sent."""
    fields = {name: value for name, value in request.items() if name != "disconnects"}
    incoming, sent = asyncio.Queue(), asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": json.dumps(fields).encode()})
    if request.get("disconnects"):
        incoming.put_nowait({"type": "http.disconnect"})
    await app(SCOPE | {"path": path}, incoming.get, sent.put)
    if sent.empty():
        return None
    return sent.get_nowait()["status"], json.loads(sent.get_nowait()["body"])


@asynccontextmanager
async def run_lifespan(app):
    incoming, sent = asyncio.Queue(), asyncio.Queue()
    incoming.put_nowait({"type": "lifespan.startup"})
    lifespan = asyncio.create_task(app({"type": "lifespan"}, incoming.get, sent.put))
    yield
    incoming.put_nowait({"type": "lifespan.shutdown"})
    await lifespan


def post_while_busy(model, requests):
    """Returns the responses, and the texts of each later call to the model."""
    started, released, batches = threading.Event(), threading.Event(), []
    predict = model.predict

    def predict_when_released(texts, **arguments):
        started.set()
        released.wait()
        batches.append(texts)
        if "crash" in texts:
            raise RuntimeError(f"cannot score {texts}")
        return predict(texts, **arguments)

    async def run():
        app = create_app([model])
        async with run_lifespan(app):
            first = asyncio.create_task(post(app, {"texts": ["day"]}))
            await asyncio.to_thread(started.wait)
            responses = asyncio.gather(*(post(app, request) for request in requests))
            for _ in range(5):
                await asyncio.sleep(0)
            released.set()
            await first
            return await responses

    model.predict = predict_when_released
    return asyncio.run(run()), batches[1:]


def get_labels(response):
    return [row["label"] for row in response[1]["predictions"]]


def test_a_transformer_scores_concurrent_requests_in_bounded_batches():
    texts = ["I love it", "I hate it"] * 150
    model = tweetsent.load("bert", device="cpu")
    responses, batches = post_while_busy(model, [{"texts": [text]} for text in texts])
    assert list(map(len, batches)) == [256, 44]
    assert list(map(get_labels, responses)) == [["positive"], ["negative"]] * 150


def test_each_request_keeps_its_own_task_target_and_min_confidence():
    responses, batches = post_while_busy(
        build_small_model(),
        [
            {"texts": ["good"]},
            {"texts": ["bad"], "task": "emotion"},
            {"texts": ["acme", "day"], "target": "day"},
            {"texts": ["good", "wow"], "min_confidence": 0.9},
            {"texts": ["good acme"], "target": ["acme"]},
        ],
    )
    assert batches == [["good", "good", "wow"], ["bad"], ["acme", "day", "good acme"]]
    expected = [["positive"], ["fear"], [None, "negative"], [None, "positive"], ["negative"]]
    assert list(map(get_labels, responses)) == expected


def test_a_failure_stays_with_its_request_and_logs_no_text(caplog):
    requests = [{"texts": [text]} for text in ("good", "a" * 1_000_001, "crash", "bad")]
    responses, _ = post_while_busy(build_small_model(), requests)
    assert [status for status, _ in responses] == [200, 422, 500, 200]
    assert "RuntimeError" in caplog.text
    assert "['crash']" not in caplog.text + responses[2][1]["detail"]


def test_a_request_whose_client_has_left_is_not_scored():
    requests = [{"texts": ["bad"], "disconnects": True}, {"texts": ["good"]}]
    responses, batches = post_while_busy(build_small_model(), requests)
    assert (responses[0], batches) == (None, [["good"]])


def test_a_multi_label_cnn_gives_the_same_response_with_and_without_the_queue():
    artifacts = tweetsent.load().artifacts
    spec = TaskSpec(("a", "b", "c"), activation="sigmoid", thresholds=(0.7, 0.7, 0.7))
    model = build_model(replace(artifacts, config=replace(artifacts.config, tasks={"t": spec})))
    texts = ["I love it", "I hate it", None, "cut \ud83d", "so so"]

    async def run():
        async with run_lifespan(app := create_app([model])):
            return [await post(app, {"texts": texts + [""] * count}) for count in (0, 2000)]

    inline, queued = (body["predictions"][: len(texts)] for _, body in asyncio.run(run()))
    assert inline == queued
    assert [row["label"] for row in inline] == model.predict(texts).label.tolist()


def test_the_application_can_be_mounted():
    parent = Starlette(routes=[Mount("/sentiment", create_app(["cnn"]))])
    response = asyncio.run(post(parent, {"texts": ["I love it"]}, "/sentiment/v1/predict"))
    assert get_labels(response) == ["positive"]


def test_a_task_that_was_trained_only_with_targets_needs_one():
    model = build_small_model({"stance": TaskSpec(("a", "b"), target_output="logits")})
    response = asyncio.run(post(create_app([model]), {"texts": ["good"]}))
    assert response == (422, {"detail": "The task 'stance' needs a target."})


@pytest.mark.parametrize(
    "spec",
    [
        TaskSpec(('say "no"', "né\\\n"), ordered=True),
        TaskSpec(("a", "b")),
        TaskSpec(("a", "b"), activation="sigmoid", thresholds=(0.7, 0.3)),
    ],
    ids=["ordered", "unordered", "multi-label"],
)
@pytest.mark.parametrize("min_confidence", [0, 0.7])
def test_the_json_encoder_agrees_with_to_list(spec, min_confidence):
    # Rounding gives ties, and values at the thresholds.
    probabilities = np.random.default_rng(0).random((500, 2)).round(1).astype(np.float32)
    codes = np.arange(500, dtype=np.uint8) % 7
    probabilities[codes > 5] = np.nan
    columns = probabilities, codes * (codes > 5), codes
    encoder = ServedTask(build_small_model({"task": spec}), "task", False).encoder
    parse_float32 = lambda text: float(np.float32(text))
    body = json.loads(encoder.encode(*columns, min_confidence), parse_float=parse_float32)
    expected = Predictions(spec, *columns).abstain_below(min_confidence).to_list()
    assert body["predictions"] == expected
