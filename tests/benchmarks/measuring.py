"""Each measurement is a process of its own, with its libraries held to one thread."""

import os
import pickle
import platform
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
ENVIRONMENT["PYTHONDONTWRITEBYTECODE"] = ""  # an installed package has its bytecode


@dataclass(frozen=True)
class Cost:
    """CPU and wall-clock seconds, and the peak resident megabytes, of a process and its children."""

    cpu: float
    wall: float
    megabytes: float


def processor():
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{named[1] if named else platform.processor()}, {os.cpu_count()} cores, Python {platform.python_version()}"


def python(*arguments, cwd=None):
    """The cost of running Python with these arguments, sampled as it runs."""
    with tempfile.TemporaryFile() as output:
        start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
        process = psutil.Popen(command, cwd=cwd, env=os.environ | ENVIRONMENT, stdout=output, stderr=subprocess.STDOUT)
        family, seconds, peak, n_samples = [process], {}, 0, 0
        while process.poll() is None:
            with suppress(psutil.Error):
                if n_samples % 25 == 0:  # listing processes is slow
                    family = [process, *process.children(recursive=True)]
                seconds |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
                peak = max(peak, sum(member.memory_info().rss for member in family))
            n_samples += 1
            time.sleep(0.02)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(f"{command} failed:\n{output.read().decode(errors='replace')[-3000:]}")
    return Cost(sum(seconds.values()), time.perf_counter() - start, peak / 1e6)


def objdisco(*arguments, cwd):
    return python("-m", "objdisco", *arguments, cwd=cwd)


def isolated(function, *arguments):
    """What `function` returns in a new process, and that process's cost."""
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder) / "call"
        exchange.write_bytes(pickle.dumps((function, arguments)))
        cost = python(__file__, exchange)
        return pickle.loads(exchange.read_bytes()), cost


def per_item(prepare, items):
    """The results of `prepare()` on each item, and the mean CPU time of one, after a warm-up."""
    (results, seconds), cost = isolated(_run_on_each, prepare, items)
    return results, replace(cost, cpu=seconds / len(items))


def _run_on_each(prepare, items):
    work = prepare()
    start = time.process_time()
    return [work(item) for item in items], time.process_time() - start


@dataclass(frozen=True)
class Row:
    """One comparison. `target` is the least ratio of the peer's seconds to ours that we aim for."""

    step: str
    peer: str
    target: float | None
    seconds: tuple[float, float]
    megabytes: tuple[float, float]
    quality: str = ""

    HEADER = (
        "| Step | Peer | Seconds, ours / peer | Ratio | Target | Peak MB | Quality, ours / peer |\n" + "|---" * 7 + "|"
    )

    @classmethod
    def of(cls, step, peer, target, ours, theirs, quality=""):
        return cls(step, peer, target, (ours.cpu, theirs.cpu), (ours.megabytes, theirs.megabytes), quality)

    def __str__(self):
        ratio = self.seconds[1] / self.seconds[0]
        target = "" if self.target is None else f"{self.target:g}" + (", **missed**" if ratio < self.target else "")
        seconds, megabytes = "{:.3g} / {:.3g}".format(*self.seconds), "{:.0f} / {:.0f}".format(*self.megabytes)
        shown = f"{ratio:.0f}" if ratio >= 20 else f"{ratio:.1f}" if ratio >= 3 else f"{ratio:.2f}"
        return f"| {self.step} | {self.peer} | {seconds} | {shown} | {target} | {megabytes} | {self.quality} |"


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    function, arguments = pickle.loads(exchange.read_bytes())
    exchange.write_bytes(pickle.dumps(function(*arguments)))
