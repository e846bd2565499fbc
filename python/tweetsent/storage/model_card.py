"""The README.md of a model directory."""

from tweetsent.storage.config import ModelConfig


def render_model_card(name: str, config: ModelConfig, body: str) -> str:
    task = config.default_task
    order = "in their order" if task.ordered else "which have no order"
    return (
        f"# {name}\n\n"
        "A tweetsent model: open this directory with `tweetsent.load`. `config.json` lists its "
        f"{len(task.classes)} classes, {order}, its languages, and how it cleans text.\n\n"
        f"{body.strip()}\n"
    )
