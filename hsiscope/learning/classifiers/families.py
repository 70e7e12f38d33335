"""Which classifier carries out which kind of recipe."""

from typing import Any

from hsiscope.learning.classifiers.base import Classifier, Comparing
from hsiscope.learning.classifiers.context import ContextClassifier
from hsiscope.learning.classifiers.halicek import HalicekClassifier
from hsiscope.learning.classifiers.linear import LinearClassifier
from hsiscope.learning.classifiers.ma import MaClassifier
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.recipes import ContextRecipe, HalicekRecipe, LinearRecipe, MaRecipe, Recipe

_FAMILIES: dict[type[Recipe], type[Classifier[Any]]] = {
    ContextRecipe: ContextClassifier,
    LinearRecipe: LinearClassifier,
    MaRecipe: MaClassifier,
    HalicekRecipe: HalicekClassifier,
}


def classifier_for(card: ModelCard, recipe: Recipe) -> Classifier[Any]:
    return _FAMILIES[type(recipe)](card, recipe)


def can_take_normal(card: ModelCard, recipe: Recipe) -> bool:
    return issubclass(_FAMILIES[type(recipe)], Comparing) and card.finds_tumor
