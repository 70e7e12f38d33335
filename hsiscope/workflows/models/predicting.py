"""Predicting a batch of cubes into files, here or on a cluster."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hsiscope.core.cube import Cube
from hsiscope.core.errors import InputError, ModelError
from hsiscope.core.notices import NORMAL_SET_ASIDE
from hsiscope.core.prediction import UNFILED, Prediction
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.files import plain_stem, require_new
from hsiscope.formats.label_image import LABELS_SUFFIX
from hsiscope.formats.prediction_files import is_prediction, prediction_paths, write_prediction
from hsiscope.formats.readers import main_file
from hsiscope.learning.own_normal import NormalReference
from hsiscope.study.entries import id_key
from hsiscope.study.folder import require_outside_studies
from hsiscope.study.lookup import filed_at
from hsiscope.workflows.files.opening import OpenedCube, OpenOptions, open_file
from hsiscope.workflows.models.assessing import load_predictor
from hsiscope.workflows.models.circumstances import Circumstances
from hsiscope.workflows.models.cluster import Cluster, connect, require_private
from hsiscope.workflows.own_normal import reference_from_scan

if TYPE_CHECKING:
    from hsiscope.learning.inference import Predictor


def predict_files(
    given: Sequence[Path],
    model: Path,
    folder: Path,
    options: OpenOptions | None = None,
    *,
    normal: Path | None = None,
    cluster: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    note: Callable[[str], None] = lambda _: None,
) -> list[Path]:
    """Write each cube's prediction into `folder`, and return each one's labels file.

    Every cube and output name is checked before the first is written. `normal` is a scan of the
    patient's known-normal tissue; if it is among the cubes, it is assessed without a reference.
    A cube that is given twice, as `*` gives both files of an ENVI pair, is assessed once.
    """
    identities = [main_file(path).resolve() for path in given]
    cubes = list(dict(zip(identities, given, strict=True)).values())
    outputs = [folder / (stem + LABELS_SUFFIX) for stem in distinct_stems(cubes)]
    _require_writable(outputs, overwrite)
    if cluster:
        require_private(cluster)
    predictor = load_predictor(model)
    # Only the first stays open, because a whole batch might not fit in memory.
    first = _opened_for(predictor, cubes[0], options)
    for path in cubes[1:]:
        _opened_for(predictor, path, options)
    reference = None
    if normal:
        reference = reference_from_scan(predictor, normal, _patient_of(cubes), None, options)
        reference = replace(reference, scan_id=UNFILED)  # no id goes to a cluster
    circumstances: list[Circumstances] = []

    def jobs() -> Iterator[tuple[Cube, NormalReference | None]]:
        for opened in chain([first], (open_file(path, options) for path in cubes[1:])):
            circumstances.append(Circumstances.of(opened))
            is_reference = normal and main_file(normal).samefile(main_file(opened.path))
            yield opened.cube, None if is_reference else reference

    with connect(cluster) if cluster else nullcontext() as workers:
        predictions = (
            _on_cluster(predictor, jobs(), workers)
            if workers
            else enumerate(predictor.predict(cube, normal=own) for cube, own in jobs())
        )
        for done, (place, prediction) in enumerate(predictions, 1):
            write_prediction(outputs[place], circumstances[place].noted_on(prediction), overwrite)
            if prediction.normal_set_aside:
                note(f"{cubes[place].name}: {NORMAL_SET_ASIDE}")
            progress("Predicting", done / len(cubes))
    written = dict(zip(dict.fromkeys(identities), outputs, strict=True))
    return [written[each] for each in identities]


def _require_writable(outputs: Sequence[Path], overwrite: bool) -> None:
    files = [each for output in outputs for each in prediction_paths(output)]
    require_outside_studies(files)
    for output in filter(Path.is_file, outputs):
        if not is_prediction(output):
            raise InputError(
                f"{output} holds labels, which a prediction never replaces. Choose another folder."
            )
    require_new(files, overwrite)


def _opened_for(predictor: Predictor, path: Path, options: OpenOptions | None) -> OpenedCube:
    opened = open_file(path, options)
    try:
        predictor.card.require_serves(opened.cube.info, opened.cube.shape[0], opened.cube.bad_bands)
    except ModelError as error:
        raise ModelError(f"{path.name}: {error}") from error
    return opened


def _on_cluster(
    predictor: Predictor, jobs: Iterable[tuple[Cube, NormalReference | None]], workers: Cluster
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
    names = [filed.scan.subject.patient for path in cubes if (filed := filed_at(path))]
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
