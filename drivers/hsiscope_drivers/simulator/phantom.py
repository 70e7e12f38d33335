"""Seeded specimens with known labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hsiscope.acquisition.devices import Phantom, PhantomTruth, Piece, Region, Site
from hsiscope.core.errors import DeviceError
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.core.typehints import choices_of
from hsiscope_drivers.simulator.anatomy import Outline, draw_outline, lesion_share
from hsiscope_drivers.simulator.composition import compose, draw_patient
from hsiscope_drivers.simulator.optics import OpticalMaps
from hsiscope_drivers.simulator.scene import (
    SENSOR_SHAPE,
    STAGE_REFLECTANCE,
    WHOLE_SENSOR,
    Image,
    Mask,
    overlap,
    slices_of,
)
from hsiscope_drivers.simulator.surface import Surface, draw_surface
from hsiscope_drivers.simulator.textures import blur
from hsiscope_drivers.simulator.tissues import SITES, SiteOptics

#: Accuracy figures compare only within one version. Any change to what a seed gives raises it.
PHANTOM_VERSION = 1
#: Mirrored light above this reflectance counts as glare.
GLARE_REFLECTANCE = 0.15

_POOL_BLOOD = 0.16
# Light that leaves through the underside of a thin edge is lost, as if a grey dye absorbed it.
_LOSS_AT_1_MM_PER_CM = 0.09


@dataclass(frozen=True, eq=False)
class Specimen:
    """A built phantom. `maps` covers `box`; the truth and the masks cover the whole sensor."""

    box: Region
    maps: OpticalMaps
    truth: PhantomTruth
    glare: Mask
    pooled_blood: Mask

    def reflectance(self, wavelength_nm: float, window: Region = WHOLE_SENSOR) -> Image:
        """One band without noise, as a perfect calibration would give it."""
        image = np.full((window.rows, window.cols), STAGE_REFLECTANCE, np.float32)
        in_window, in_box = overlap(window, self.box)
        self.maps.at(in_box).reflectance(wavelength_nm, out=image[in_window])
        return image

    def spectra(
        self, rows: NDArray[np.intp], cols: NDArray[np.intp], wavelengths_nm: NDArray[np.float64]
    ) -> Image:
        """(pixel, band) reflectance at some sensor pixels, without rendering the others."""
        # The rim of the box is bare stage, like everything beyond it.
        pixels = self.maps.at(
            (
                (rows - self.box.top).clip(0, self.box.rows - 1),
                (cols - self.box.left).clip(0, self.box.cols - 1),
            )
        )
        return np.stack([pixels.reflectance(float(band)) for band in wavelengths_nm], axis=-1)


def build_specimen(phantom: Phantom, optics: SiteOptics | None = None) -> Specimen:
    """Build a phantom. With `optics` it keeps its shapes but is no longer the frozen phantom."""
    _check(phantom)
    optics = optics or SITES[phantom.site]
    patient_key = [choices_of(Site).index(phantom.site), phantom.patient_seed]
    piece_key = [*patient_key, 1 + choices_of(Piece).index(phantom.piece), phantom.piece_seed]
    outline_rng, lesion_rng, tissue_rng, surface_rng = np.random.default_rng(piece_key).spawn(4)

    # Each block of seeds has every diagnosis, out of step with the resections' clearances.
    kinds = len(optics.lesions)
    diagnosis = (1 + phantom.patient_seed + phantom.patient_seed // kinds) % kinds
    patient = draw_patient(np.random.default_rng(patient_key), optics, optics.lesions[diagnosis])
    outline = draw_outline(outline_rng, phantom.piece == "resection")
    lesion = lesion_share(lesion_rng, phantom, outline)
    composition = compose(tissue_rng, optics, patient, lesion)
    surface = draw_surface(surface_rng, outline, composition.relief_mm)

    def on_sensor(image: NDArray[np.uint8] | Mask) -> NDArray[np.uint8]:
        whole = np.zeros(SENSOR_SHAPE, np.uint8)
        whole[slices_of(outline.box)] = image * outline.tissue
        return whole

    classes = optics.classes
    lesion_index = np.uint8(len(optics.tissues) + diagnosis)
    type_codes = 1 + on_sensor(1 + np.where(lesion > 0.5, lesion_index, composition.host))
    code_of_role = {each.role: each.code for each in STANDARD_CLASSES}
    standard_codes = np.array([0, *(code_of_role[each.role] for each in classes)], np.uint8)
    return Specimen(
        outline.box,
        _optical_maps(outline, composition.makeup, surface),
        PhantomTruth(
            LabelImage(standard_codes[type_codes], STANDARD_CLASSES),
            LabelImage(type_codes, classes),
        ),
        glare=on_sensor(surface.specular > GLARE_REFLECTANCE).astype(bool),
        pooled_blood=on_sensor(surface.pooled > 0.5).astype(bool),
    )


def _optical_maps(outline: Outline, makeup: Image, surface: Surface) -> OpticalMaps:
    blood, oxygenation, water, fat, pigment, scattering, scatter_power = makeup
    # Shed blood takes up oxygen from the air.
    shed = _POOL_BLOOD * surface.pooled**2
    absorbers = np.stack(
        [
            blood * oxygenation + 0.85 * shed,
            blood * (1 - oxygenation) + 0.15 * shed,
            water,
            fat,
            pigment,
            _LOSS_AT_1_MM_PER_CM / surface.thickness_mm**2,
        ]
    )
    absorbers /= scattering
    coverage = blur(outline.tissue.astype(np.float32), 0.02)
    return OpticalMaps(
        absorbers,
        scatter_power.copy(),
        coverage * surface.shading,
        coverage * surface.specular + (1 - coverage) * STAGE_REFLECTANCE,
    )


def _check(phantom: Phantom) -> None:
    if phantom.site not in SITES or phantom.piece not in choices_of(Piece):
        raise DeviceError(
            f"There is no {phantom.piece!r} piece from the site {phantom.site!r}. The pieces are "
            f"{', '.join(choices_of(Piece))}, and the sites {', '.join(SITES)}."
        )
    if min(phantom.patient_seed, phantom.piece_seed) < 0:
        raise DeviceError("A phantom's seeds must be zero or more.")
