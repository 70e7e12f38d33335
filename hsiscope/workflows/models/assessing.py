"""Turning bands into a picture and a prediction, during a sweep or from files."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hsiscope.core.cube import Cube
from hsiscope.core.errors import ModelError
from hsiscope.core.prediction import UNFILED, Prediction
from hsiscope.core.progress import Progress, silent
from hsiscope.core.stream import Sink, feed_band
from hsiscope.formats.files import plain_stem, release_pages, require_new
from hsiscope.formats.prediction_files import LABELS_SUFFIX, prediction_paths, write_prediction
from hsiscope.learning.model_file import Model, read_model
from hsiscope.learning.own_normal import NormalReference
from hsiscope.spectra.picture import Picture, PseudoRgb
from hsiscope.spectra.quality import Judge, Quality
from hsiscope.study.entries import id_key
from hsiscope.study.folder import require_outside_studies
from hsiscope.workflows.files.opening import OpenOptions, open_file
from hsiscope.workflows.files.viewing import load_for_viewing
from hsiscope.workflows.models.cluster import Cluster, connect, require_private
from hsiscope.workflows.own_normal import reference_from_scan, scan_in_study
from hsiscope_resources import DEMO_MODEL

if TYPE_CHECKING:
    from hsiscope.learning.inference import Predictor

#: Stands for the model that ships with hsiscope, wherever a model's path is taken.
DEMO = Path("demo")


def load_model(path: Path) -> Model:
    return read_model(DEMO_MODEL if path == DEMO and not path.is_file() else path)


def load_predictor(path: Path) -> "Predictor":
    return predictor_of(load_model(path))


def predictor_of(model: Model) -> "Predictor":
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
        predictor: "Predictor | None",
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


def predict_files(
    cubes: Sequence[Path],
    model: Path,
    folder: Path,
    options: OpenOptions | None = None,
    *,
    normal: Path | None = None,
    cluster: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Write each cube's prediction into `folder`, and return the labels files.

    Every cube and output name is checked before the first is written. `normal` is a scan of the
    patient's known-normal tissue; if it is among the cubes, it is assessed without a reference.
    """
    outputs = [folder / (stem + LABELS_SUFFIX) for stem in distinct_stems(cubes)]
    files = [each for output in outputs for each in prediction_paths(output)]
    require_outside_studies(files)
    require_new(files, overwrite)
    if cluster:
        require_private(cluster)
    predictor = load_predictor(model)
    for path in cubes:
        cube = open_file(path, options).cube
        try:
            predictor.card.require_serves(cube.info, cube.shape[0], cube.bad_bands)
        except ModelError as error:
            raise ModelError(f"{path.name}: {error}") from error
    reference = None
    if normal:
        reference = reference_from_scan(predictor, normal, _patient_of(cubes), None, options)
        reference = replace(reference, scan_id=UNFILED)  # no id goes to a cluster
    qualities: list[Quality | None] = []

    def jobs() -> Iterator[tuple[Cube, NormalReference | None]]:
        # Opened anew, because a whole batch might not fit in memory.
        for path in cubes:
            shown = load_for_viewing(path, options)
            qualities.append(shown.judged())
            yield shown.opened.cube, None if normal and normal.samefile(path) else reference

    with connect(cluster) if cluster else nullcontext() as workers:
        predictions = (
            _on_cluster(predictor, jobs(), workers)
            if workers
            else enumerate(predictor.predict(cube, normal=own) for cube, own in jobs())
        )
        for done, (place, prediction) in enumerate(predictions, 1):
            quality = qualities[place]
            judged = replace(prediction, scan_quality=quality.to_json() if quality else None)
            write_prediction(outputs[place], judged, overwrite)
            progress("Predicting", done / len(cubes))
    return outputs


def _on_cluster(
    predictor: "Predictor", jobs: Iterable[tuple[Cube, NormalReference | None]], workers: Cluster
) -> Iterator[tuple[int, Prediction]]:
    """Cubes are read here, so the workers need no files and are sent only cells."""
    from hsiscope.learning.inference import assess_with, to_prediction

    model, kept = workers.share(predictor.model), {}

    def calls() -> Iterator[tuple[Any, ...]]:
        for place, (cube, normal) in enumerate(jobs):
            features = predictor.read(cube)
            kept[place] = (features.layout, features.invalid)
            yield model, workers.share(features.scene()), workers.share(normal)

    for place, result in workers.results(assess_with, calls(), lambda: None):
        layout, invalid = kept.pop(place)
        yield place, to_prediction(result, layout, predictor.card, predictor.model.id, invalid)


def _patient_of(cubes: Sequence[Path]) -> str | None:
    """The one patient whom the cubes' studies name, if they name any."""
    names = [scan.subject.patient for path in cubes if (scan := scan_in_study(path))]
    if other := next((name for name in names if id_key(name) != id_key(names[0])), None):
        raise ModelError(
            f"A normal reference serves one patient, but these cubes are from {names[0]} and "
            f"{other}. Assess each patient's on their own."
        )
    return names[0] if names else None


def distinct_stems(paths: Sequence[Path]) -> list[str]:
    """Each path's stem, after its folder's name and then a number wherever two would clash."""
    counts = Counter(plain_stem(path).casefold() for path in paths)
    taken = {stem for stem, count in counts.items() if count == 1}
    stems = []
    for path in paths:
        stem = plain_stem(path)
        if counts[stem.casefold()] > 1:
            base = stem = f"{path.resolve().parent.name}-{stem}"
            number = 1
            while stem.casefold() in taken:
                number += 1
                stem = f"{base}-{number}"
            taken.add(stem.casefold())
        stems.append(stem)
    return stems
