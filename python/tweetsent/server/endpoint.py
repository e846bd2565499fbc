"""`POST /v1/predict`. It is a plain ASGI callable, because Starlette's `Request` and `Response`
objects cost more than scoring one text does."""

import asyncio
import logging
import time
import traceback

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from tweetsent.server.admission import JSON_MEDIA_TYPE, Admission
from tweetsent.server.batching import Batcher, Job
from tweetsent.server.limits import Limits
from tweetsent.server.monitoring import ServerMetrics
from tweetsent.server.responses import create_error_response
from tweetsent.server.schemas import PredictRequest, decode_request
from tweetsent.server.tasks import ServedTask, TaskTable

# A CNN scores a body up to this size in less time than a switch to its thread and back takes.
MAX_INLINE_BODY_BYTES = 4096
# The status that nginx records when the client disconnects first. It is never sent.
CLIENT_CLOSED_REQUEST = 499
CONTENT_TYPE_HEADER = b"content-type", JSON_MEDIA_TYPE

logger = logging.getLogger("tweetsent.server")


class PredictEndpoint:
    """Reads, validates, scores and answers a request."""

    def __init__(self, table: TaskTable, limits: Limits) -> None:
        self._table, self._limits, self._admission = table, limits, Admission(limits)
        self.metrics = ServerMetrics(table, self._admission)
        self._batchers = {
            model: Batcher(model, self.metrics.batch_sizes.observe)
            for model in {task.model for task in table.tasks}
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start_time, status = time.perf_counter(), 200
        try:
            body = await self._admission.accept(scope, receive)
            try:
                request = decode_request(body)
                task = self._table.get_task(request.task, request.target is not None)
                self._validate_request(request, task)
                if task.kernel and len(body) <= MAX_INLINE_BODY_BYTES:
                    response = task.encoder.predict_and_encode(
                        task.kernel, request.texts, task.spec.output, request.min_confidence
                    )
                    # The other ready requests are scored first, while the model is in the cache.
                    await asyncio.sleep(0)
                else:
                    response = await self._predict_in_batch(request, task, receive)
                headers = CONTENT_TYPE_HEADER, (b"content-length", b"%d" % len(response))
                await send({"type": "http.response.start", "status": 200, "headers": headers})
                await send({"type": "http.response.body", "body": response})
            finally:
                self._admission.release(body)
            self.metrics.text_counts[task] += len(request.texts)
        except ClientDisconnect:
            status = CLIENT_CLOSED_REQUEST
        except HTTPException as error:
            status = error.status_code
            await create_error_response(status, error.detail, error.headers)(scope, receive, send)
        except Exception as error:
            status = 500
            # An exception's message may quote a text, so only its type and frames are logged.
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger.error("A request failed with %s:\n%s", type(error).__name__, frames)
            detail = "The prediction failed. See the server's log."
            await create_error_response(status, detail)(scope, receive, send)
        finally:
            self.metrics.record_request(status, time.perf_counter() - start_time)

    def stop(self) -> None:
        """Stop the models' threads."""
        for batcher in self._batchers.values():
            batcher.stop()

    def _validate_request(self, request: PredictRequest, task: ServedTask) -> None:
        """Too many or too few features would shift the rows of other requests in the same batch."""
        text_count, feature_count = len(request.texts), task.info.feature_count
        if text_count > (limit := self._limits.max_texts):
            raise HTTPException(422, f"texts has {text_count:,} items; the limit is {limit:,}.")
        if not feature_count:
            if request.features is not None:
                raise HTTPException(422, "The model takes no features.")
        elif [len(row) for row in request.features or ()] != [feature_count] * text_count:
            raise HTTPException(
                422, f"features must have {feature_count} numbers for each of {text_count:,} texts."
            )

    async def _predict_in_batch(
        self, request: PredictRequest, task: ServedTask, receive: Receive
    ) -> bytes:
        job = Job(task, request, asyncio.get_running_loop().create_future())
        self._batchers[task.model].submit(job)
        watcher = asyncio.create_task(_abandon_on_disconnect(job, receive))
        try:
            response = await job.response
        except ValueError as error:
            raise HTTPException(422, str(error)) from None
        finally:
            watcher.cancel()
        if job.is_abandoned:
            raise ClientDisconnect
        return response


async def _abandon_on_disconnect(job: Job, receive: Receive) -> None:
    job.is_abandoned = (await receive())["type"] == "http.disconnect"
