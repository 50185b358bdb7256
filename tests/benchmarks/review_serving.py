"""The review app in a process of its own, as a user starts it, and the collections that its benchmarks use."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

FIELD = Path(os.environ["OBJDISCO_DATA"]) / "field"


def labelled_images(collection):
    """Each image of both splits, under a name of its own, with its true classes and x0, y0, x1, y1 boxes."""
    images = {}
    for split in ("train", "val"):
        coco = json.loads((FIELD / collection / f"annotations/instances_{split}.json").read_text())
        classes = {category["id"]: category["name"] for category in coco["categories"]}
        for image in coco["images"]:
            own = [item for item in coco["annotations"] if item["image_id"] == image["id"]]
            boxes = [(x, y, x + width, y + height) for x, y, width, height in (item["bbox"] for item in own)]
            path = FIELD / collection / split / Path(image["file_name"]).name
            images[f"{split}_{path.name}"] = path, [classes[item["category_id"]] for item in own], boxes
    return images


def objdisco(*arguments):
    subprocess.run([sys.executable, "-m", "objdisco", *map(str, arguments), "observers=[progress]"], check=True)


class Api:
    def __init__(self, client, pid):
        self.client, self.pid = client, pid

    def get(self, path, **query):
        query = {key: value for key, value in query.items() if value is not None}
        return self._content(self.client.get(f"api/{path}", params=query))

    def post(self, path, **body):
        return self._content(self.client.post(f"api/{path}", json=body))

    def settled(self):
        """The state, once all that was said has been learned."""
        while (state := self.get("state"))["learning"]["status"] in ("opening", "learning", "refining"):
            time.sleep(0.1)
        assert not state["learning"]["problem"], state["learning"]["problem"]
        return state

    @staticmethod
    def _content(response):
        assert response.is_success, response.text
        return response.json()


@contextmanager
def served(run):
    command = [sys.executable, "-m", "objdisco", "review", str(run), "port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(filter(None, (re.search(r"http://\S+", line) for line in server.stdout)))[0]
            with httpx.Client(base_url=link, timeout=600, trust_env=False) as client:
                yield Api(client, server.pid)
        finally:
            server.send_signal(signal.SIGINT)
