"""What every component that runs a network shares: run-time settings, and a record of its weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from objdisco import Component, FitContext, ImageStream, ObjdiscoError, Role, Workload, fitted
from objdisco_plugins.networks.checkpoint import (
    FILES,
    Checkpoint,
    at_revision,
    download_notice,
    find_checkpoint,
    own_folder,
)
from objdisco_plugins.networks.hardware import (
    DeviceSetting,
    Hardware,
    PrecisionSetting,
    choose_hardware,
    hardware_notices,
)

P = TypeVar("P", bound="UsesNetworks")


@dataclass
class UsesNetworks(Component):
    """Put it first among the bases. A stage with a `fit` of its own starts it with `super().fit(images, context)`."""

    networks: ClassVar[tuple[str, ...]] = ()
    """The parameters that name a network. Each is a folder, a Hugging Face name, or None."""

    precision: Annotated[PrecisionSetting, Role.RUNTIME] = field(default="auto", kw_only=True)
    device: Annotated[DeviceSetting, Role.RUNTIME] = field(default="auto", kw_only=True)
    weights_dir: Annotated[Path | None, Role.RUNTIME] = field(default=None, kw_only=True)

    checkpoints_: dict[str, dict[str, Any]] = fitted()
    """For each of `networks`, the `digest` of the weights that the stage was fitted with, and their `revision`."""

    @property
    def hardware(self) -> Hardware:
        return choose_hardware(self.precision, self.device)

    def checkpoint(self, parameter: str) -> Checkpoint:
        """The files of the network that this parameter names. A fitted stage accepts only the weights of its fit."""
        found = find_checkpoint(self._pinned_name(parameter), self.weights_dir)
        record = self._record(parameter)
        if record.get("digest", found.digest) != found.digest:
            revision = f", which are of revision {record['revision']}" if record.get("revision") else ""
            raise ObjdiscoError(
                f"The weights in {found.folder} are not those that this model was fitted with{revision}. "
                f"Name a folder that holds the right ones with {self.kind}.{parameter}=FOLDER."
            )
        return found

    def network_pass(self, cls: type[P], **parameters: Any) -> P:
        """A feature extractor that runs as this stage does. Name its networks with `checked_name`."""
        return cls(**parameters, precision=self.precision, device=self.device, weights_dir=self.weights_dir)

    def checked_name(self, parameter: str) -> str:
        """A name that leads to this parameter's `checkpoint`."""
        return at_revision(getattr(self, parameter), self.checkpoint(parameter).revision)

    def networks_in_use(self) -> list[str]:
        """The parameters whose weights are needed now. A stage may leave out those that only its fit needs."""
        return self._named()

    def fit(self, images: ImageStream, context: FitContext) -> None:
        self.checkpoints_ = {}
        for parameter in self._named():
            found = self.checkpoint(parameter)
            self.checkpoints_[parameter] = {"digest": found.digest, "revision": found.revision}

    def identity(self) -> str:
        digests = (found.config_digest + found.digest for found in map(self.checkpoint, self.networks_in_use()))
        return " ".join([*digests, *self.hardware])

    def uses_gpu(self) -> bool:
        return self.hardware.device != "cpu"

    def forecast(self, workload: Workload) -> str | None:
        downloads = (download_notice(name, self.weights_dir) for name in map(self._pinned_name, self.networks_in_use()))
        return "\n".join([*filter(None, downloads), *hardware_notices(self.precision, self.device)]) or None

    def local_files(self) -> Mapping[str, Sequence[Path]]:
        folders = {parameter: own_folder(getattr(self, parameter)) for parameter in self._named()}
        return {parameter: [folder / file for file in FILES] for parameter, folder in folders.items() if folder}

    def _named(self) -> list[str]:
        return [parameter for parameter in self.networks if getattr(self, parameter) is not None]

    def _record(self, parameter: str) -> dict[str, Any]:
        """Empty before the fit, and in the stages that release 0.1.0 saved without one."""
        return dict(getattr(self, "checkpoints_", {}).get(parameter, {}))

    def _pinned_name(self, parameter: str) -> str:
        return at_revision(getattr(self, parameter), self._record(parameter).get("revision"))
