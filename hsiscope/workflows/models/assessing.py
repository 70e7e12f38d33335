"""Loading a model, and turning a sweep's bands into a picture and a prediction as they come."""

from pathlib import Path
from typing import TYPE_CHECKING

from hsiscope.core.prediction import Prediction
from hsiscope.core.stream import Sink, feed_band
from hsiscope.formats.files import release_pages
from hsiscope.learning.model_file import Model, read_model
from hsiscope.learning.own_normal import NormalReference
from hsiscope.spectra.picture import Picture, PseudoRgb
from hsiscope.spectra.quality import Judge, Quality
from hsiscope.workflows.files.opening import open_file
from hsiscope_resources import DEMO_MODEL

if TYPE_CHECKING:
    from hsiscope.learning.inference import Predictor

#: Stands for the model that ships with hsiscope, wherever a model's path is taken.
DEMO = Path("demo")


def load_model(path: Path) -> Model:
    return read_model(DEMO_MODEL if path == DEMO and not path.is_file() else path)


def load_predictor(path: Path) -> Predictor:
    return predictor_of(load_model(path))


def predictor_of(model: Model) -> Predictor:
    """Make a model ready. This is where torch is first imported."""
    from hsiscope.learning.inference import Predictor

    return Predictor(model)


class LiveAssessment:
    """Follows a scan's file as it is written, so that little is left to do after the last band.

    `prediction` and `quality` are None until then. They stay so without a model, and without
    references.
    """

    def __init__(
        self,
        path: Path,
        predictor: Predictor | None,
        *,
        draws: bool = True,
        normal: NormalReference | None = None,
    ) -> None:
        if predictor:
            predictor.require_takes(normal)
        self.opened = open_file(path, while_recording=True)
        self._predictor, self._normal = predictor, normal
        self._features = predictor.begin(self.opened.cube) if predictor else None
        self.colour = PseudoRgb(self.opened.cube) if draws else None
        self._sinks: list[Sink] = [sink for sink in (self._features, self.colour) if sink]
        self._judge = Judge(self.opened.raw, self.opened.cube) if self.opened.references else None
        self.bands_added = 0
        self.prediction: Prediction | None = None
        self.quality: Quality | None = None

    @property
    def is_complete(self) -> bool:
        return self.bands_added == self.opened.cube.shape[0]

    def add_next_band(self) -> None:
        """Call once for each band that the sweep has committed."""
        if self._sinks:
            feed_band(self.opened.cube, self.bands_added, self._sinks)
        if self._judge:
            self._judge.look_at(self.bands_added)
        self.bands_added += 1
        if self.is_complete:
            self._conclude()
        for source in self.opened.sources:
            release_pages(source.cube.stored)

    def picture(self) -> Picture:
        assert self.colour
        latest = self.bands_added - 1
        if not self.colour.awaits_bands_after(latest):
            return self.colour.picture()
        return self.colour.preview(latest, self.opened.cube.band(latest))

    def _conclude(self) -> None:
        if self._judge:
            self.quality = self._judge.verdict()
        if self._predictor and self._features:
            self.prediction = self._predictor.finish(self.opened.cube, self._features, self._normal)
