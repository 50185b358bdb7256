"""objdisco against its peers, as the tables of docs/speed.md. OBJDISCO_DATA names the folder of data sets."""

import argparse
import os
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import deep_rows
import job_rows
import step_rows
from measuring import Row, processor
from numerics_rows import numerics_rows
from sam_grid_rows import sam_grid_rows
from topic_rows import topic_rows

from objdisco.engine.parallel import single_threaded

TABLES = {
    "Whole jobs": {
        "objects": sam_grid_rows,
        "deep": deep_rows.deep_rows,
        "layout": job_rows.layout_rows,
        "soup": job_rows.soup_rows,
    },
    "Networks": {"networks": deep_rows.network_rows},
    "Wall-clock time": {"overhead": job_rows.overhead_rows, "workers": job_rows.worker_rows},
    "Topic models": {"topics": topic_rows},
    "Segmentation and k-means": {"cuts": step_rows.cut_rows, "kmeans": step_rows.kmeans_rows},
    "Our own numerics": {"numerics": numerics_rows},
}
ROWS = {name: rows for table in TABLES.values() for name, rows in table.items()}
NEED_IDLE_CORES = TABLES["Wall-clock time"]


def measure(name):
    """The rows of this name, and whether they are complete: a missing peer must not cost the other rows."""
    started, rows = time.monotonic(), []
    with tempfile.TemporaryDirectory() as work, single_threaded():
        try:
            for row in ROWS[name](Path(os.environ["OBJDISCO_DATA"]).absolute(), Path(work)):
                print(row, file=sys.stderr, flush=True)
                rows.append(str(row))
        except Exception:
            traceback.print_exc()
            return rows, False
    print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr, flush=True)
    return rows, True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default all")
    parser.add_argument("--jobs", type=int, default=2, help="how many of the rows that count CPU time run at once")
    options = parser.parse_args()
    names = options.rows or list(ROWS)
    if unknown := set(names) - set(ROWS):
        parser.error(f"no row is called {', '.join(sorted(unknown))}. Choose from {', '.join(ROWS)}.")
    if not os.environ.get("OBJDISCO_DATA"):
        parser.error("set OBJDISCO_DATA to the folder that holds msrc2, voc2007 and field.")

    together = [name for name in names if name not in NEED_IDLE_CORES]
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        results = dict(zip(together, pool.map(measure, together), strict=True))
    results |= {name: measure(name) for name in names if name in NEED_IDLE_CORES}

    print(processor())
    for title, table in TABLES.items():
        if rows := [row for name in table if name in results for row in results[name][0]]:
            print(f"\n## {title}\n", Row.HEADER, *rows, sep="\n")
    failed = [name for name, (_, is_complete) in results.items() if not is_complete]
    sys.exit(f"These rows failed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()
