"""Running the `objdisco` command as a user does."""

import os
import subprocess
import sys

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
