"""`objdisco review RUN [port=N] [from=OLD_RUN] [data.root=FOLDER] [plugins=[FILE.py]]`."""

import gc
import os
import socket
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout

from objdisco import ObjdiscoError, RunFolder, existing_folder, load_image, options, write_whole
from objdisco_plugins.review.carrying import carry, reviewed_neighbour
from objdisco_plugins.review.server import create_app
from objdisco_plugins.review.session import Session
from objdisco_plugins.review.teaching import Teaching

_HOST, _PORT = "127.0.0.1", 8765
_USAGE = "Usage: objdisco review RUN [port=N] [from=OLD_RUN] [data.root=FOLDER] [plugins=[FILE.py]]"
_IMAGES_TRIED = 5


def review(arguments: Sequence[str], teaching: Teaching | None = None) -> int:
    """Serve the app until it is interrupted."""
    if not arguments:
        raise ObjdiscoError(_USAGE)
    given = options(arguments[1:], ("port", "from", "data.root", "plugins"))
    run = _open(arguments[0], given)
    with _only_app(run) as link_file, _listen(given.get("port")) as listener:
        link = f"http://{_HOST}:{listener.getsockname()[1]}/"
        write_whole(link_file, link)
        session = Session(run)
        _check_images(session)
        if "from" in given:
            print(carry(_reviewed(given["from"], run), session))
        elif not session.corrections.version and (earlier := reviewed_neighbour(run)):
            print(f"You have corrected another run of these images. To carry that over, add: from={earlier}")

        os.environ["HF_HUB_OFFLINE"] = "1"  # the app uses the weights that a run left behind, and fetches none
        gc.freeze()  # or each full collection walks all of the run's objects, and a click waits for it
        sys.setswitchinterval(0.001)  # the learner's thread must hand over to a request at once
        app = create_app(session, teaching or Teaching())
        print(f"Review {run.path} at {link}  (Ctrl-C stops it; every action is saved at once)", flush=True)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none", proxy_headers=False)).run([listener])
    return 0


def _open(path: str, given: Mapping[str, str]) -> RunFolder:
    files = [name.strip(" '\"") for name in given.get("plugins", "").strip("[]").split(",") if name.strip()]
    run = replace(RunFolder.open(Path(path).expanduser()), plugins=[Path(name).expanduser() for name in files])
    if "data.root" in given:
        return replace(run, sources=existing_folder(Path(given["data.root"]).expanduser()))
    return run


def _reviewed(path: str, new: RunFolder) -> Session:
    old = replace(RunFolder.open(Path(path).expanduser()), plugins=new.plugins)
    if not (old.corrections and old.corrections.teaching):
        raise ObjdiscoError(f"from: '{path}' has no corrections to carry over.")
    return Session(old)


def _check_images(session: Session) -> None:
    """Moved pictures would give an app full of blanks."""
    problem = None
    for image in session.images[:: max(1, len(session.images) // _IMAGES_TRIED)]:
        try:
            load_image(session.run.source(image.file_name), 64)
        except ObjdiscoError as error:
            problem = f"{image.file_name}: {error}"
        else:
            return
    if problem:
        raise ObjdiscoError(f"The run's images cannot be read ({problem}). If they have moved, add data.root=FOLDER.")


@contextmanager
def _only_app(run: RunFolder) -> Iterator[Path]:
    """Two apps would each teach the run's model. Gives the file in which this one leaves its link."""
    (folder := run.path / "review").mkdir(exist_ok=True)
    link_file = folder / ".link"
    try:
        lock = FileLock(folder / ".app.lock").acquire(timeout=0)
    except Timeout:
        where = f" at {link_file.read_text('ascii')}" if link_file.exists() else ""
        raise ObjdiscoError(f"'{run.path}' is already open for review{where}") from None
    with lock:
        yield link_file


def _listen(wanted: str | None) -> socket.socket:
    if wanted is not None and not (wanted.isdecimal() and int(wanted) < 2**16):
        raise ObjdiscoError(f"port={wanted} is not a number from 0 to 65535.")
    for port in (int(wanted),) if wanted else (_PORT, 0):
        with suppress(OSError):
            listener = socket.create_server((_HOST, port))
            # Connections inherit this. Without it, each small answer waits 40 ms for the browser's acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise ObjdiscoError(f"Port {wanted} cannot be used: it is taken or reserved. Choose another with port=N.")
