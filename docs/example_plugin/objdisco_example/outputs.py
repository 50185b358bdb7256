"""An evaluator, an exporter and an observer."""

import json
from pathlib import Path

import objdisco


class CountError(objdisco.Evaluator):
    """`count_error`: by how many the number of objects is off, on average."""

    name = "count_error"
    headline = ("count_error",)

    def start(self, dataset: objdisco.Dataset, pipeline: objdisco.Pipeline) -> str | None:
        self.errors: list[int] = []
        return None if any(sample.truth.objects for sample in dataset.test) else "true boxes"

    def update(self, result: objdisco.Result) -> None:
        if result.truth.objects is not None:
            self.errors.append(abs(len(result.prediction.detections) - len(result.truth.objects)))

    def finish(self) -> dict[str, float]:
        return {"count_error": sum(self.errors) / len(self.errors)} if self.errors else {}


class JsonLines(objdisco.Exporter):
    """`objects.jsonl`: one object to a line."""

    name = "jsonl"

    def export(self, run: objdisco.RunFolder, destination: Path) -> None:
        selection = self.select(run)
        destination.mkdir(parents=True, exist_ok=True)
        with (destination / "objects.jsonl").open("w", encoding="utf-8") as file:
            for image in selection:
                for found in image.detections:
                    record = {"image": image.file_name, "name": selection.names[found.topic], "box": found.box}
                    print(json.dumps(record), file=file)


class StageLog(objdisco.Observer):
    """Adds `stages.txt`, with the time that each stage took, to every run."""

    name = "stage_log"

    @objdisco.hookimpl
    def objdisco_stage_end(self, run: objdisco.Run, stage: str, seconds: float) -> None:
        with (run.folder.path / "stages.txt").open("a", encoding="utf-8") as file:
            print(f"{stage} {seconds:.2f} s", file=file)
