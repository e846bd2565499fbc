"""The layout of a network's last layer, whose rows are those of every graph output in turn.

The order is that of the tasks, each followed by its target output. It is part of the file format.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from tweetsent.runtime.graphs import LOGITS_OUTPUT
from tweetsent.storage.config import TaskSpec


class Output(NamedTuple):
    name: str
    """Its name in the graph."""
    task: str
    spec: TaskSpec
    columns: slice
    """Its part of the network's logits."""

    @property
    def takes_target(self) -> bool:
        return self.name == self.spec.target_output


def list_outputs(tasks: Mapping[str, TaskSpec]) -> list[Output]:
    outputs, start = [], 0
    for task, spec in tasks.items():
        for name in dict.fromkeys([spec.output, spec.target_output or spec.output]):
            outputs.append(
                Output(name, task, spec, slice(start, start := start + len(spec.classes)))
            )
    return outputs


def get_output_widths(tasks: Mapping[str, TaskSpec]) -> dict[str, int]:
    return {output.name: len(output.spec.classes) for output in list_outputs(tasks)}


def count_logits(tasks: Mapping[str, TaskSpec]) -> int:
    return sum(get_output_widths(tasks).values())


def name_outputs(
    spec: TaskSpec, task_index: int, *, has_targets: bool, has_plain_rows: bool
) -> TaskSpec:
    """Return `spec` with an output for each kind of row. Their class priors differ."""
    output = f"{LOGITS_OUTPUT}_{task_index}" if task_index else LOGITS_OUTPUT
    target_output = f"target_{output}" if has_plain_rows else output
    return replace(spec, output=output, target_output=target_output if has_targets else None)
