"""Running code in another process. Importing torch there takes seconds, so fork where you can."""

import multiprocessing
import os
import subprocess
import sys

_PRELOADED = ["pytest", "skseq.classifiers", "skseq.taggers", "torch._dynamo"]


def run_fresh(code, *arguments, cwd=None, stdin=b"", **variables):
    """Run code in a new interpreter, with these environment variables; give what it prints."""
    return subprocess.check_output(
        [sys.executable, "-c", code, *arguments],
        input=stdin,
        cwd=cwd,
        env=os.environ | variables,
        timeout=600,
    ).decode()


def _execute(code, cwd):
    os.chdir(cwd)
    exec(code, {"__name__": "__main__"})


def run_forked(code, cwd):
    """Run code in a process that has its imports done already; give its exit status."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return subprocess.run([sys.executable, "-c", code], cwd=cwd).returncode
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    process = context.Process(target=_execute, args=(code, cwd))
    process.start()
    process.join(180)
    process.kill()
    process.join()
    return process.exitcode
