"""The arguments, and turning a user's mistake into one line."""

import argparse
import os
import shlex
import signal
import sys
import tomllib
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from ..io._storage import NeedsTrust
from ._corpora import READERS
from ._evaluate import evaluate
from ._predict import predict
from ._train import train


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skseq: error: {message}. See '{self.prog} --help'.\n")


def _setting(text: str) -> tuple[str, Any]:
    """``key=value``, where the value is TOML or else plain text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, got {text!r}")
    try:
        return key, tomllib.loads(
            f"value = {value.lower() if value in ('True', 'False') else value}"
        )["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def _parser() -> _Parser:
    parser = _Parser(
        prog="skseq", description="Tag sequences and classify short texts."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(
        required=True, metavar="train, predict or evaluate"
    )
    settings: dict[str, Any] = {
        "type": _setting,
        "action": "append",
        "default": [],
        "metavar": "KEY=VALUE",
    }

    training = commands.add_parser("train", help="fit a model and save it")
    training.add_argument(
        "file", help="a TOML or JSON configuration; with --model, the data"
    )
    training.add_argument(
        "--model", help="such as crf, bilstm-crf, cnn, bert or segmenter"
    )
    training.add_argument("--set", **settings, help="a parameter of the model")
    training.add_argument("--validation", metavar="FILE", help="validation data")
    training.add_argument(
        "--continue-from", metavar="MODEL", help="go on from a saved model"
    )
    training.add_argument(
        "-o", "--output", metavar="MODEL", help="where to save the model"
    )
    training.add_argument("-q", "--quiet", action="store_true", help="show no progress")

    predicting = commands.add_parser("predict", help="label a file or standard input")
    evaluating = commands.add_parser("evaluate", help="score a model on labelled data")
    for command in predicting, evaluating:
        command.add_argument("model", help="a saved model, or an .onnx export")
    predicting.add_argument(
        "file", nargs="?", default="-", help="by default standard input"
    )
    predicting.add_argument(
        "-o", "--output", metavar="FILE", help="by default standard output"
    )
    evaluating.add_argument("file")
    evaluating.add_argument(
        "--json", action="store_true", help="print the report as JSON"
    )

    for command, run in (
        (training, train),
        (predicting, predict),
        (evaluating, evaluate),
    ):
        formats = [*READERS, "text"] if run is predict else READERS
        command.add_argument(
            "--format", choices=formats, help="by default, by the file and the model"
        )
        command.add_argument("--encoding", help="by default UTF-8")
        command.add_argument(
            "--read", **settings, help="an option of the reader, as label_column=2"
        )
        command.add_argument(
            "--trust",
            action="append",
            default=[],
            metavar="NAME",
            help="admit this code in a saved model",
        )
        command.set_defaults(run=run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command; return its exit status."""
    options = _parser().parse_args(arguments)
    # Treated as an interrupt, so that drafts are removed.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say("warning", message)
            options.run(options)
            sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`; Python would complain again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        _say("error", "interrupted")
        return 130
    except OSError as error:
        _say(
            "error", f"{error.filename}: {error.strerror}" if error.filename else error
        )
        return 1
    except (ValueError, TypeError, LookupError, ImportError) as error:
        _say("error", error)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _say(level: str, message: Any) -> None:
    if isinstance(message, NeedsTrust):
        options = (f"--trust {shlex.quote(name)}" for name in message.names)
        message = message.advising(" ".join(options))
    text = str(message).strip()
    if "Traceback (most recent call last)" in text:  # from a search's failed fits
        text = text.splitlines()[-1]
    text = text.replace("with encoding=", "with --encoding").replace(
        "pass encoding=", "pass --encoding "
    )
    print(f"skseq: {level}: {' '.join(text.split())}", file=sys.stderr)
