"""The arguments, and turning a user's mistake into one line."""

import argparse
import os
import re
import shlex
import signal
import sys
import tomllib
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from ..io._storage import NeedsTrust
from ._corpora import OPTIONS, READERS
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
    literal = value.lower() if value in ("True", "False") else value
    try:
        return key, tomllib.loads(f"value = {literal}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a number from 1 on, got {text!r}")
    return int(text)


def _parser() -> _Parser:
    parser = _Parser(
        prog="skseq", description="Tag sequences and classify short texts."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(
        required=True, metavar="train, predict or evaluate"
    )
    repeated: dict[str, Any] = {"action": "append", "default": []}
    settings: dict[str, Any] = repeated | {"type": _setting, "metavar": "KEY=VALUE"}

    training = commands.add_parser("train", help="fit a model and save it")
    add = training.add_argument
    add("file", help="a TOML or JSON configuration; with --model, the data")
    add("--model", help="such as crf, bilstm-crf, cnn, bert or segmenter")
    add("--set", **settings, help="a parameter of the model")
    add("--validation", metavar="FILE", help="validation data")
    add("--continue-from", metavar="MODEL", help="go on from a saved model")
    add("-o", "--output", metavar="MODEL", help="where to save the model")
    add("-q", "--quiet", action="store_true", help="show no progress")

    predicting = commands.add_parser("predict", help="label a file or standard input")
    add = predicting.add_argument
    add("model", help="a saved model, or an .onnx export")
    add("file", nargs="?", default="-", help="by default standard input")
    add(
        "-o", "--output", metavar="FILE", default="-", help="by default standard output"
    )
    add(
        "--keep-columns",
        action="store_true",
        help="add the answers to the input's rows",
    )
    add(
        "--top-k",
        type=_count,
        default=1,
        metavar="K",
        help="a classifier's K best labels",
    )

    evaluating = commands.add_parser("evaluate", help="score a model on labelled data")
    add = evaluating.add_argument
    add("model", help="a saved model, or an .onnx export")
    add("file")
    add("--json", action="store_true", help="print the report as JSON")

    runs = {training: train, predicting: predict, evaluating: evaluate}
    for command, run in runs.items():
        formats = [*READERS, "text"] if run is predict else READERS
        add = command.add_argument
        add("--format", choices=formats, help="by default, by the file and the model")
        add("--encoding", help="by default UTF-8")
        add("--read", **settings, help="an option of the reader, as label_column=2")
        add(
            "--trust",
            **repeated,
            metavar="NAME",
            help="admit this code in a saved model",
        )
        command.set_defaults(run=run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command; return its exit status."""
    options = _parser().parse_args(arguments)
    # Treated as an interrupt, so that temporary files are removed.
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
    print(f"skseq: {level}: {' '.join(_in_options(text).split())}", file=sys.stderr)


def _in_options(message: str) -> str:
    """A reader's advice, with the command line's options in place of Python's."""
    keys = "|".join(set().union(*OPTIONS.values()))
    message = re.sub(rf"(?<= )({keys})=", r"--read \1=", message)
    for name, reader in READERS.items():
        message = re.sub(rf"\b{reader.__name__}\b", f"--format {name}", message)
    return message.replace("--read encoding=", "--encoding ")
