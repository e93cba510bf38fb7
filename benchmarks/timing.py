"""Timing, memory and tables."""

import gc
import multiprocessing
import platform
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import joblib


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """The seconds that one call takes, and its result."""
    gc.collect()
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def fastest(*functions: Callable[[], Any], rounds: int = 5) -> list[float]:
    """Each function's best time. They take turns, so that noise reaches all alike."""
    times = [[timed(function)[0] for function in functions] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def memory(field: str = "VmHWM") -> float:
    """This process's peak resident memory in MB, or with "VmRSS" the current. Linux only."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function where its memory can be measured alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def table(header: list[str], rows: Iterable[Iterable[Any]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print(
        f"\n{platform.machine()}, {joblib.cpu_count()} cores, Python {platform.python_version()}"
    )
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
