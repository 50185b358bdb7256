"""Running the `objdisco` command as a user does."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

QUICK = ("observers=[progress,summary]", "figures=false", "n_jobs=1")


def objdisco(*arguments, cwd, check=True, env=None, python=sys.executable):
    done = subprocess.run(
        [python, "-m", "objdisco", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


QUICK_PIPELINE = (
    f"plugins=['{Path(__file__).with_name('quick_plugin.py').as_posix()}']",
    "pipeline=layout",
    *("detector=quick_tiles", "descriptor=redness", "quantizer=steps", "model=threshold", "data.n_images=24"),
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return value


@contextmanager
def running(module, *arguments, **options):
    """A Python process, which is killed with its children if it outlasts the block."""
    with subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], text=True, **options) as process:
        try:
            yield process
        finally:
            kill_tree(process)


def kill_tree(process):
    if process.poll() is None:
        for member in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
