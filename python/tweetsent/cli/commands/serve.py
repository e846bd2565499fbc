"""`tweetsent serve`: answers HTTP requests until a signal."""

import argparse
from dataclasses import fields

from tweetsent.cli import arguments
from tweetsent.cli.messages import print_status
from tweetsent.server.limits import Limits

LIMIT_HELP = {
    "max_body_bytes": "a larger request body gets 413",
    "max_texts": "a request with more texts gets 422",
    "max_queue": "with this many requests in progress, the next gets 503",
    "max_queue_bytes": "the same, for the total size of their bodies",
    "body_timeout": "a body that takes more seconds to arrive gets 408",
    "shutdown_timeout": "the seconds that a shutdown waits for the requests in progress",
}


def register_command(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "serve",
        description='Answers POST /v1/predict with {"texts": [...]}. /openapi.json describes the '
        "API. There is no authentication, and no text is logged.",
    )
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s, only local")
    parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 is any free port")
    parser.add_argument(
        "--allow-host",
        dest="allowed_hosts",
        action="append",
        default=[],
        metavar="NAME",
        help="a name that the Host header may have, besides localhost and IP addresses; repeatable",
    )
    parser.add_argument(
        "--model",
        dest="models",
        action="append",
        metavar="MODEL",
        help="a bundled name or a directory; repeat it to add other tasks "
        "(default: the fastest bundled model for each task)",
    )
    arguments.add_device_argument(parser)
    arguments.add_threads_argument(parser)
    group = parser.add_argument_group("limits")
    for field in fields(Limits):
        group.add_argument(
            f"--{field.name.replace('_', '-')}",
            type=float if field.type is float else int,
            default=field.default,
            metavar="N",
            help=f"{LIMIT_HELP[field.name]} (default: %(default)s)",
        )
    parser.set_defaults(run=run_command)


def run_command(args: argparse.Namespace) -> None:
    from tweetsent.server import serve

    serve(
        args.models,
        host=args.host,
        port=args.port,
        limits=Limits(**{field.name: getattr(args, field.name) for field in fields(Limits)}),
        allowed_hosts=args.allowed_hosts,
        device=args.device,
        threads=args.threads,
        on_ready=lambda url: print_status(f"Listening on {url}"),
    )
