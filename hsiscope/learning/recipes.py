"""Named ways to train a model. The papers' recipes default to the published hyperparameters."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hsiscope.core.errors import InputError
from hsiscope.formats.toml_settings import validated

DEFAULT = "default"
MOST_QUICK_BANDS = 12

type Count = Annotated[int, Field(ge=1, le=10_000_000)]
type Width = Annotated[int, Field(ge=1, le=2048)]
type Widths = Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)]
type Positive = Annotated[float, Field(gt=0)]
type Share = Annotated[float, Field(ge=0, lt=1)]


class Recipe(BaseModel):
    """What every recipe settles.

    Attributes:
        cell_um: Pixels are averaged into cells of about this size. None keeps every pixel.
        members: Classifiers that are averaged. Each is validated on patients of its own.
        folds: Of a cross-validation. None leaves out one patient at a time.
        sensitivity: The least that the threshold aims at, on held-out training patients.
        edge_mm: The rim of tissue that is left out of scores.
        quick_bands: Choose this many bands, and train for those alone.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str
    cell_um: Positive | None = 100.0
    members: Annotated[int, Field(ge=1, le=10)] = 1
    folds: Annotated[int, Field(ge=2)] | None = 5
    sensitivity: Annotated[float, Field(ge=0.5, lt=1)] = 0.9
    edge_mm: Annotated[float, Field(ge=0)] = 0.0
    quick_bands: Annotated[int, Field(ge=2, le=MOST_QUICK_BANDS)] | None = None


class ContextRecipe(Recipe):
    """Discriminants that ignore how patients differ, then a small U-Net on their maps."""

    members: Annotated[int, Field(ge=1, le=10)] = 4
    width: Width = 16
    levels: Annotated[int, Field(ge=1, le=6)] = 5
    steps: Count = 1250
    batch: Annotated[int, Field(ge=2, le=1024, multiple_of=2)] = 12
    learning_rate: Positive = 4e-3


class LinearRecipe(Recipe):
    """Linear discriminant analysis of each cell's log spectrum."""

    members: Annotated[int, Field(ge=1, le=10)] = 4
    rgb: bool = False


class MaRecipe(Recipe):
    """Ma et al. 2021. `standardise` scales each band to unit variance, which they did not."""

    cell_um: Positive | None = None
    folds: Annotated[int, Field(ge=2)] | None = 10
    edge_mm: Annotated[float, Field(ge=0)] = 0.25
    rgb: bool = False
    standardise: bool = False
    width: Width = 64
    levels: Annotated[int, Field(ge=2, le=5)] = 3
    patch_cells: Annotated[int, Field(ge=16, le=1024, multiple_of=16)] = 256
    patches_per_patient: Count = 80
    batch: Count = 12
    least_epochs: Count = 6
    epochs: Count = 12
    learning_rate: Positive = 5e-5
    l2: Annotated[float, Field(ge=0)] = 1e-7
    dropout: Share = 0.15
    loss: Literal["cross-entropy", "dice"] = "cross-entropy"
    smoothing_mm: Annotated[float, Field(ge=0, le=5)] = 0.125
    smallest_region_mm2: Annotated[float, Field(ge=0)] = 1.0


class HalicekRecipe(Recipe):
    """Halicek et al. 2019. `dropout` is the share of units dropped."""

    cell_um: Positive | None = None
    folds: Annotated[int, Field(ge=2)] | None = None
    network: Literal["3d", "inception"]
    standardise: bool = False
    patch_cells: Annotated[int, Field(ge=3, le=64)] = 25
    kernel: Annotated[int, Field(ge=1, le=25)]
    filters: Widths
    neurons: Widths
    dropout: Share
    glare_grey: Positive = 0.5
    batch: Count = 10
    least_steps: Count
    steps: Count
    check_every: Count = 1000
    learning_rate: Positive
    rho: Share
    epsilon: Positive = 1e-8


def _with(recipe: Recipe, name: str, **changes: Any) -> Recipe:
    return recipe.model_copy(update={"name": name, **changes})


def _reduced(recipe: Recipe) -> Recipe:
    """The same method on 0.1 mm cells with a narrow network, which converges in minutes."""
    changes: dict[str, Any] = {"width": 16, "patch_cells": 32, "learning_rate": 1e-3}
    if isinstance(recipe, HalicekRecipe):
        is_3d = recipe.network == "3d"
        changes = {"patch_cells": 7, "kernel": 3, "neurons": (64, 32), "dropout": 0.1, "batch": 32}
        changes |= {"filters": (8, 8, 8) if is_3d else (32, 32, 16, 32), "learning_rate": 1.0}
        changes |= {
            "least_steps": 3000 if is_3d else 1500,
            "steps": 4000,
            "check_every": 500,
            "epsilon": 1e-6,
        }
    return _with(recipe, f"{recipe.name}-reduced", cell_um=100.0, standardise=True, **changes)


_THYROID = HalicekRecipe(
    name="halicek-3d",
    network="3d",
    kernel=5,
    filters=(50, 45, 40, 35, 30, 25),
    neurons=(400, 100),
    dropout=0.2,
    least_steps=2000,
    steps=6000,
    learning_rate=0.1,
    rho=0.9,
)
_SCC = HalicekRecipe(
    name="halicek-inception",
    network="inception",
    kernel=9,
    filters=(355, 350, 75, 350),
    neurons=(256, 218),
    dropout=0.4,
    least_steps=5000,
    steps=15000,
    learning_rate=0.05,
    rho=0.8,
)
_PUBLISHED = (
    MaRecipe(name="ma-unet"),
    MaRecipe(name="ma-unet-rgb", rgb=True),
    _THYROID,
    _with(_THYROID, "halicek-3d-goiter", steps=2000, learning_rate=0.005),
    _SCC,
    _with(
        _SCC,
        "halicek-inception-multiclass",
        filters=(496, 464, 36, 464),
        neurons=(1024, 512),
        batch=15,
        least_steps=3000,
        steps=5000,
        learning_rate=0.01,
        rho=0.95,
        epsilon=1e-9,
    ),
)

RECIPES: dict[str, Recipe] = {
    each.name: each
    for each in (
        ContextRecipe(name=DEFAULT),
        LinearRecipe(name="lda"),
        LinearRecipe(name="lda-rgb", rgb=True),
        *(form for each in _PUBLISHED for form in (each, _reduced(each))),
    )
}


def recipe_named(name: str, **changes: Any) -> Recipe:
    """A recipe, with any of its settings changed."""
    recipe = RECIPES.get(name.strip().lower())
    if recipe is None:
        raise InputError(f"There is no recipe {name!r}. The recipes are {', '.join(RECIPES)}.")
    try:
        return validated(type(recipe), {**recipe.model_dump(), **changes, "name": recipe.name})
    except InputError as error:
        raise InputError(f"In the recipe {recipe.name}, {error}") from error


def parse_changes(items: Iterable[str]) -> dict[str, Any]:
    """Read settings written as `width=32`, `neurons=64,32` or `folds=none`."""
    changes: dict[str, Any] = {}
    for item in items:
        key, equals, text = (part.strip() for part in item.partition("="))
        if not (key and equals) or key == "name":
            raise InputError(f"Cannot read the setting {item!r}. Write it as in width=32.")
        is_list = key in ("filters", "neurons")
        value = text.split(",") if is_list else text
        changes[key.replace("-", "_")] = None if text.lower() == "none" else value
    return changes
