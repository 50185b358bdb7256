"""objdisco against its peers, as the table of docs/speed.md. OBJDISCO_DATA names the folder of data sets."""

import argparse
import functools
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

import deep_rows
import job_rows
import step_rows
from measuring import Row
from numerics_rows import numerics_rows
from topic_rows import PEERS, topic_rows

from objdisco.engine.parallel import single_threaded

ROWS = {model: functools.partial(topic_rows, model) for model in PEERS} | {
    "cuts": step_rows.cut_rows,
    "kmeans": step_rows.kmeans_rows,
    "numerics": numerics_rows,
    "layout": job_rows.layout_rows,
    "soup": job_rows.soup_rows,
    "networks": deep_rows.network_rows,
    "deep": deep_rows.deep_rows,
    "overhead": job_rows.overhead_rows,
    "workers": job_rows.worker_rows,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default all")
    names = parser.parse_args().rows or list(ROWS)
    if unknown := set(names) - set(ROWS):
        parser.error(f"no row is called {', '.join(sorted(unknown))}. Choose from {', '.join(ROWS)}.")
    if not os.environ.get("OBJDISCO_DATA"):
        parser.error("set OBJDISCO_DATA to the folder that holds msrc2 and voc2007.")
    print(Row.HEADER)
    started, failed = time.monotonic(), []
    with tempfile.TemporaryDirectory() as work, single_threaded():
        for name in names:
            try:
                for row in ROWS[name](Path(os.environ["OBJDISCO_DATA"]).absolute(), Path(work)):
                    print(row, flush=True)
            except Exception:  # a missing peer must not cost the other rows
                traceback.print_exc()
                failed.append(name)
            print(f"{name} ended after {time.monotonic() - started:.0f} s", file=sys.stderr)
    sys.exit(f"These rows failed: {', '.join(failed)}." if failed else 0)
