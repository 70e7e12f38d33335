import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsiscope.core.errors import InputError
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage, parse_classes
from hsiscope.workflows.review.labelling import LabelHistory, Provenance, fill_unlabelled


def labels(*codes, classes=STANDARD_CLASSES):
    return LabelImage(np.array([codes], np.uint8), classes)


@given(st.lists(st.sampled_from(["undo", "redo", 1, 2, 3]), max_size=60))
def test_undo_and_redo_behave_as_two_stacks(actions):
    history, done, undone = LabelHistory(labels(0), Provenance()), [0], []
    for action in actions:
        assert (history.can_undo, history.can_redo) == (len(done) > 1, bool(undone))
        if action == "undo" and history.can_undo:
            history.undo()
            undone.append(done.pop())
        elif action == "redo" and history.can_redo:
            history.redo()
            done.append(undone.pop())
        elif isinstance(action, int):
            history.change(labels(action), Provenance())
            done, undone = [*done, action], []
        assert history.labels.codes.item() == done[-1]


def test_touching_up_a_models_labels_does_not_hide_their_origin():
    source = str(Provenance(("model 12ab",)).after("brush", "drawn").after("lasso", "drawn"))
    assert source == "model 12ab + drawn; last edit: lasso"
    assert Provenance.parse(source) == Provenance(("model 12ab", "drawn"), "lasso")


def test_an_offer_fills_only_gaps_and_is_matched_by_name_not_code():
    offered = labels(2, 2, 3, 4, 0, classes=parse_classes("2=Tumor,3=normal,4=ink"))
    filled = fill_unlabelled(labels(2, 0, 0, 0, 0), offered)
    assert filled.codes.tolist() == [[2, 3, 2, 4, 0]]
    assert [each.name for each in filled.classes] == ["background", "normal", "tumor", "ink"]
    with pytest.raises(InputError, match="malignant"):
        fill_unlabelled(labels(0), labels(1, classes=parse_classes("1=normal:malignant")))
