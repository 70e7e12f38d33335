import numpy as np
import pytest

from hsiscope.core.errors import InputError
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage, parse_classes


def test_the_standard_classes_as_typed():
    assert parse_classes("3=tumor; 1 = background,2=normal,") == STANDARD_CLASSES


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("Tumour Tissue", "malignant"),
        ("follicular PTC", "malignant"),
        ("Normal thyroid", "benign"),
        ("non-tumor", "other"),
        ("tumor-free", "other"),
        ("Soybean: notill", "other"),
        ("Adenocarcinoma", "malignant"),
        ("tumors", "malignant"),
        ("no metastasis", "other"),
        ("lesion", "other"),
        ("lesion:Malignant", "malignant"),
    ],
)
def test_a_role_follows_the_name_and_never_the_code(name, role):
    assert parse_classes(f"2={name}")[0].role == role


@pytest.mark.parametrize("text", ["", "tumor", "0=unlabelled", "256=x", "1=", "1=a,1=b"])
def test_unreadable_classes_are_refused(text):
    with pytest.raises(InputError):
        parse_classes(text)


def test_a_code_without_a_class_is_refused():
    with pytest.raises(InputError, match="code 4, which no class names"):
        LabelImage(np.array([[0, 3, 4]], np.uint8), STANDARD_CLASSES)
