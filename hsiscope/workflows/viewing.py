"""Everything there is to show of one cube."""

from dataclasses import dataclass
from pathlib import Path

from hsiscope.core.labels import LabelImage
from hsiscope.core.prediction import Prediction
from hsiscope.formats.label_image import read_labels
from hsiscope.formats.prediction_files import read_prediction
from hsiscope.spectra.picture import Picture
from hsiscope.study.entries import ScanEntry
from hsiscope.study.study import Study
from hsiscope.workflows.opening import OpenedCube, OpenOptions, open_file, stored_layers


@dataclass(frozen=True, eq=False)
class Shown:
    """A cube with its picture, labels and prediction, as far as each exists yet."""

    opened: OpenedCube
    options: OpenOptions
    scan: ScanEntry | None = None
    picture: Picture | None = None
    is_true_colour: bool = True
    labels: LabelImage | None = None
    prediction: Prediction | None = None
    #: A prediction's labels without its probabilities, as an export carries them.
    exported_prediction: LabelImage | None = None
    #: During a sweep, how many bands may be read so far.
    bands_committed: int | None = None

    @property
    def path(self) -> Path:
        return self.opened.path

    @property
    def bands(self) -> int:
        return self.bands_committed or self.opened.cube.shape[0]

    @property
    def layers(self) -> dict[str, LabelImage]:
        predicted = self.prediction.labels if self.prediction else self.exported_prediction
        layers = {"labels": self.labels, "prediction": predicted}
        return {name: layer for name, layer in layers.items() if layer}


def load_for_viewing(path: Path, options: OpenOptions | None = None) -> Shown:
    """Open a cube with the labels and prediction that its study or its own file holds."""
    options = options or OpenOptions()
    opened = open_file(path, options)
    study = Study.holding(path)
    if scan := study.scan_at(path) if study else None:
        labels = read_labels(scan.labels) if scan.labels else None
        prediction = read_prediction(scan.prediction) if scan.prediction else None
        return Shown(opened, options, scan, labels=labels, prediction=prediction)
    layers = stored_layers(path)
    return Shown(
        opened, options, labels=layers.get("labels"), exported_prediction=layers.get("prediction")
    )
