"""Assigns each task, with and without a target, to one model. A request only looks one up."""

from collections.abc import Sequence

import msgspec
from starlette.exceptions import HTTPException

from tweetsent import _core
from tweetsent.errors import InputError
from tweetsent.inference.loading import select_model
from tweetsent.inference.model import Model
from tweetsent.server.schemas import TaskInfo
from tweetsent.storage.config import DEFAULT_TASK
from tweetsent.storage.directory import list_bundled_models, read_bundled_config
from tweetsent.utils.formatting import format_names


class ServedTask:
    """One task of one model, with or without a target."""

    def __init__(self, model: Model, name: str, with_target: bool) -> None:
        self.model, self.name, self.with_target = model, name, with_target
        self.spec = spec = model.config.tasks[name]
        self.kernel = None if with_target else model.kernel
        """The Rust kernel, if the model is a CNN on the CPU and needs only the text."""
        empty_response = {"model_version": model.version, "task": name, "predictions": []}
        self.encoder = _core.JsonEncoder(
            msgspec.json.encode(empty_response).removesuffix(b"[]}"),
            [msgspec.json.encode(class_name).decode() for class_name in spec.classes],
            spec.ordered,
            spec.thresholds,
        )
        self.info = TaskInfo(
            task=name,
            with_target=with_target,
            model_version=model.version,
            classes=spec.classes,
            ordered=spec.ordered,
            thresholds=spec.thresholds,
            languages=model.languages,
            feature_count=model.config.inputs.feature_count,
            feature_names=model.config.inputs.feature_names,
        )


class TaskTable:
    """The first of `models` that supports a task serves it.

    Raises:
        InputError: There is no model, or one that no request could reach.
    """

    def __init__(self, models: Sequence[Model]) -> None:
        if not models:
            raise InputError("`models` must have at least one model.")
        self.default_name = models[0].tasks[0]
        self._tasks: dict[tuple[str, bool], ServedTask] = {}
        for model in models:
            keys = [key for key in list_task_keys(model) if key not in self._tasks]
            if not keys:
                raise InputError(
                    f"No request could reach {model.version}: an earlier one of `models` has all "
                    "its tasks. Start a server for each."
                )
            self._tasks |= {key: ServedTask(model, *key) for key in keys}
        self.tasks = list(self._tasks.values())

    def get_task(self, name: str | None, with_target: bool) -> ServedTask:
        """Return the task that a request names, or raise `HTTPException` with status 422."""
        name = self.default_name if name is None else name
        if task := self._tasks.get((name, with_target)):
            return task
        if (name, False) in self._tasks:
            raise HTTPException(422, f"No model on this server takes a target for {name!r}.")
        if (name, True) in self._tasks:
            raise HTTPException(422, f"The task {name!r} needs a target.")
        names = format_names(dict.fromkeys(task.name for task in self.tasks))
        raise HTTPException(422, f"task must be one of {names}.")


def list_task_keys(model: Model) -> list[tuple[str, bool]]:
    """Return each task's name with each value of `with_target` that it supports."""
    tasks = model.config.tasks.items()
    # A task that was trained only with targets has no other output.
    plain_names = [name for name, spec in tasks if spec.target_output != spec.output]
    return [(name, False) for name in plain_names] + [(name, True) for name in model.target_tasks]


def load_default_models(device: str, threads: int | None) -> list[Model]:
    """Return the fastest bundled model for each task, with and without a target."""
    configs = [read_bundled_config(name) for name in list_bundled_models()]
    keys = [(DEFAULT_TASK, False)]
    keys += [(name, False) for config in configs for name in config.tasks]
    keys += [(name, True) for config in configs for name in config.target_tasks]
    models = [
        select_model(None, [name], has_target=with_target, device=device, threads=threads)
        for name, with_target in dict.fromkeys(keys)
    ]
    return list(dict.fromkeys(models))
