"""Whether the normal tissue that a scan was compared with is still filed as its patient's."""

from dataclasses import replace

from hsiscope.core.prediction import Prediction
from hsiscope.study.entries import ScanEntry, id_key
from hsiscope.study.study import Study


def normal_scan_of(prediction: Prediction, study: Study) -> ScanEntry | None:
    """The scan that was its reference, if that is in the study or its trash."""
    return study.find_scan(prediction.normal_scan) if prediction.normal_scan else None


def with_normal_checked(prediction: Prediction, study: Study, scan: ScanEntry) -> Prediction:
    """`scan`'s prediction, marked if its reference is another patient's as they are filed now."""
    if prediction.own_normal and _is_anothers(prediction, study, scan):
        return replace(prediction, has_anothers_normal=True)
    return prediction


def _is_anothers(prediction: Prediction, study: Study, scan: ScanEntry) -> bool:
    patient_key = id_key(study.scan(scan.id).subject.patient)
    if reference := normal_scan_of(prediction, study):
        return id_key(reference.subject.patient) != patient_key
    # One from outside the study was given for the patient whom the scan was filed under then.
    sql = "SELECT 1 FROM results WHERE file = ? AND patient_key != ?"
    saved = scan.prediction and study.journal.relative(scan.prediction)
    if study.journal.query(sql, saved, patient_key):
        return True
    # One that was not recorded may be any scan that the patient has had.
    sql = """SELECT 1 FROM audit JOIN scans ON scan = scans.id WHERE kind = 'scan_moved'
        AND id_key(json_extract(details, '$.was.patient')) = ?1 AND patient_key != ?1"""
    return prediction.normal_scan is None and bool(study.journal.query(sql, patient_key))
