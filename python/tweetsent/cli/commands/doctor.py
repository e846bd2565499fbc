"""`tweetsent doctor`: prints the state of the installation, and runs each bundled model."""

import argparse

import tweetsent
from tweetsent.cli import arguments
from tweetsent.cli.messages import print_result
from tweetsent.runtime.diagnostics import inspect_installation
from tweetsent.storage.directory import list_bundled_models

SAMPLE_TEXT = "I love it"


def register_command(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "doctor",
        description="Prints versions and devices, runs each model, and says how to fix a problem.",
    )
    parser.set_defaults(run=run_command)


def run_command(args: argparse.Namespace) -> None:
    installation = inspect_installation()
    for name, value in installation.properties.items():
        print_result(f"{name:17}{value}")
    gpu_problems = []
    for name in list_bundled_models():
        try:
            model = tweetsent.load(name, device="cuda" if installation.has_cuda_provider else "cpu")
        except tweetsent.DeviceError as error:
            gpu_problems, model = [str(error)], tweetsent.load(name, device="cpu")
        score = model.score(SAMPLE_TEXT)
        print_result(f"{name:17}on {model.device}, {SAMPLE_TEXT!r} scores {score:.2f}")
    if problems := installation.problems + gpu_problems:
        raise tweetsent.DeviceError("\n".join(problems))
    if installation.gpu_install_command:
        print_result(f"To use an NVIDIA GPU, run:\n  {installation.gpu_install_command}")
