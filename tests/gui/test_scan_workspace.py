import os
import signal
import sys
import threading
from contextlib import contextmanager

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from hsiscope.acquisition.protocol import Protocol, read_protocol
from hsiscope.acquisition.rig_settings import read_rig
from hsiscope.gui.preferences import Preferences, config_folder
from hsiscope.gui.scan import scan_run
from hsiscope.gui.scan.protocol_dialog import ProtocolDialog
from hsiscope.gui.scan.rig_dialog import RigDialog
from hsiscope.gui.scan.ruler_dialog import RulerDialog
from hsiscope.gui.scan.workspace import ScanWorkspace
from hsiscope.study.study import Study
from hsiscope_resources import EXAMPLE_RIGS
from tests.bench import FEW_BANDS, SMALL_SWEEP, rig_with
from tests.gui.held_sweeps import HELD_BANDS, sweeps_held


def ready(user, rig, protocol):
    window = user.launch(rig=rig, protocol=protocol)
    scan = window.workspace(ScanWorkspace)
    user.click(scan.references.button)
    user.until(lambda: scan.scan_button.isEnabled() and not window.model.is_loading)
    return window, scan


def start_scan(user, scan):
    user.click(scan.scan_button)
    return user.answer("Yes, scan")


@contextmanager
def mid_scan(user, scan):
    """Gives the question that was asked before it."""
    with sweeps_held():
        question, session = start_scan(user, scan), scan.session
        user.until(lambda: session.shown and session.shown.bands_committed == HELD_BANDS)
        yield question


def test_the_picture_builds_up_and_cancel_keeps_an_incomplete_scan(user):
    window, scan = ready(user, rig_with(), FEW_BANDS)
    user.type(scan.specimen.patient, "<b>P&7</b>")
    with mid_scan(user, scan) as question:
        assert "There will be no overlay. The model needs wavelengths from 450" in question
        user.until(lambda: window.viewer.image.picture.image is not None)
        assert not window.browser.tree.isEnabled()
        user.click(scan.activity.cancel_button)
        user.until(lambda: "INCOMPLETE" in window.viewer.header.badges and window.session.scans)

    assert [each.bands for each in window.session.scans] == [3]
    assert scan.result.text() == "<b>P&7</b> · Piece 1: kept 3 of 11 bands as an incomplete scan."
    assert window.session.shown.prediction is None
    assert window.banner.isHidden()
    user.click(scan.scan_button)
    assert "already scanned" not in user.answer("Cancel")


@pytest.mark.parametrize("blow", ["SIGKILL", "SIGSTOP"])
def test_the_instrument_process_is_replaced_when_it_dies_or_hangs(user, monkeypatch, blow):
    if sys.platform == "win32":
        pytest.skip("needs POSIX signals")
    window, scan = ready(user, rig_with(), FEW_BANDS)
    first_pid, channel = scan.bench.worker.pid, scan.bench.worker._worker._channel
    receive = channel.receive
    # Only this process is given up on sooner. Its replacement may be slow to start.
    monkeypatch.setattr(channel, "receive", lambda _: receive(4.0))
    with mid_scan(user, scan):
        os.kill(first_pid, getattr(signal, blow))
        user.until(lambda: "incomplete" in scan.result.text())
    user.until(lambda: scan.bench.connected and window.banner.isHidden())
    assert "Reconnected after this fault" in scan.rig.problem.text()
    assert "instruments crashed or stopped answering" in scan.rig.problem.text()

    start_scan(user, scan)
    user.until(lambda: scan.result.text().startswith("Saved") and len(window.session.scans) == 2)
    assert [each.complete for each in window.session.scans] == [False, True]
    assert not psutil.pid_exists(first_pid)
    assert scan.rig.problem.isHidden()


def test_a_scan_is_saved_even_if_the_model_process_dies(user):
    window, scan = ready(user, rig_with(), FEW_BANDS)
    with mid_scan(user, scan):
        psutil.Process(window.model.analysis.pid).kill()
    user.until(lambda: scan.result.text().startswith("Saved"))
    user.until(lambda: window.session.shown.picture is not None and window.model.card)
    assert Study(scan.bench.study_folder).scans()[0].complete


def test_a_new_scan_clears_the_last_overlay_at_once(user):
    window, scan = ready(user, rig_with(), SMALL_SWEEP)
    start_scan(user, scan)
    user.until(lambda: window.viewer.image.overlay.image is not None and scan.result.text())
    user.until(lambda: window.session.scans)
    user.click(scan.scan_button)
    assert "already scanned" in user.answer("Cancel")
    user.type(scan.specimen.specimen, "Piece 2")
    start_scan(user, scan)
    assert window.viewer.image.overlay.image is None
    user.until(lambda: len(window.session.scans) == 2 and window.session.shown.prediction)
    assert window.viewer.header.title.text() == "Demo 1 · Piece 2"
    study = window.session.study
    user.until(lambda: [len(study.notes(each.id, "margins")) for each in study.scans()] == [1, 1])


def test_closing_during_a_scan_asks_first_and_keeps_its_bands(user):
    window, scan = ready(user, rig_with(), FEW_BANDS)
    with mid_scan(user, scan):
        window.close()
        assert "A scan is under way" in user.answer("Stop and quit")
    assert not window.isVisible()
    assert [each.bands for each in Study(scan.bench.study_folder).scans()] == [HELD_BANDS]


def test_live_view_follows_the_chosen_band_and_clears_when_stopped(user):
    window = user.launch(rig=rig_with(virtual_clock=False), protocol=FEW_BANDS)
    live, viewer = window.workspace(ScanWorkspace).specimen.live, window.viewer
    user.click(live.toggle)
    user.until(lambda: "540 nm" in viewer.header.title.text())
    assert viewer.image.picture.image.shape == (176, 176, 3)
    assert float(live.focus_text.text().split()[1]) > 0
    live.wavelength.setValue(680)
    user.until(lambda: "680 nm" in viewer.header.title.text())
    window.files.open(config_folder() / "any.hdr")
    assert "camera is in use" in window.banner.text.text()
    user.click(live.toggle)
    user.until(lambda: viewer.image.picture.image is None and not live.toggle.isChecked())
    assert window.banner.isHidden()


def test_changed_settings_call_for_new_references_and_are_remembered(user, tmp_path):
    _, scan = ready(user, rig_with(), FEW_BANDS)
    user.click(scan.rig.protocol_button)
    dialog = user.dialog(ProtocolDialog)
    user.type(dialog.listed, "0.55")
    user.click(dialog.accept_button)
    assert "not a wavelength in nanometres" in dialog.problem.text()
    dialog.listed.clear()
    dialog.step.setValue(50)
    dialog.save(tmp_path / "quick.toml")
    user.click(dialog.accept_button)

    user.until(lambda: "wavelengths 500:700:20" in scan.references.text.text())
    assert not scan.scan_button.isEnabled()
    expected = Protocol(**{**dict(FEW_BANDS), "wavelengths_nm": "500:700:50"})
    assert read_protocol(tmp_path / "quick.toml") == expected
    assert read_protocol(config_folder() / "protocol.toml") == expected


def test_a_refused_white_says_what_to_redo(user):
    window = user.launch(
        rig=rig_with(), protocol=FEW_BANDS.model_copy(update={"exposure_ms": 50.0})
    )
    scan = window.workspace(ScanWorkspace)
    user.click(scan.references.button)
    user.until(window.banner.isVisible)
    assert "white is saturated" in window.banner.text.text()
    assert not scan.scan_button.isEnabled()


def test_a_rig_is_set_up_tested_saved_and_guides_the_swap_of_heads(user, tmp_path):
    window = user.launch(protocol=FEW_BANDS.model_copy(update={"wavelengths_nm": (600.0, 800.0)}))
    scan = window.workspace(ScanWorkspace)
    user.until(lambda: scan.bench.readiness)
    user.click(scan.rig.set_up_button)
    dialog = user.dialog(RigDialog)
    assert dialog.width() < dialog.screen().availableSize().width()
    dialog.filter.driver.setCurrentText("varispec")
    dialog.filter.fields["port"].setCurrentText(str(tmp_path / "no-port"))
    labels = {each.text() for each in dialog.filter.findChildren(QLabel)}
    assert {"Port", "VISA library", "Reply timeout (s)"} <= labels
    dialog.shutter.driver.setCurrentText("emulated-sc10")
    user.click(dialog.test_button)
    user.until(lambda: "takes 1040 x 1392 frames" in dialog.camera.verdict.text())
    assert "opens and closes" in dialog.shutter.verdict.text()
    assert dialog.filter.verdict.property("tone") == "danger"

    dialog.filter.driver.setCurrentText("emulated-varispec")
    dialog.second_filter.driver.setCurrentText("emulated-kurios")
    dialog.second_filter.fields["head"].setCurrentText("near-infrared")
    user.type(dialog.path, str(tmp_path / "bench.toml"))
    user.click(dialog.accept_button)
    saved = read_rig(tmp_path / "bench.toml")
    assert [each.driver for each in saved.filter] == ["emulated-varispec", "emulated-kurios"]
    assert saved.pixel_size_um is None

    user.click(scan.references.button)
    assert "400–720 nm filter" in user.answer("Done")
    assert "650–1100 nm filter" in user.answer("Done")
    user.until(scan.scan_button.isEnabled)


def test_pixel_size_and_band_shift_are_measured_into_the_rig_file(user):
    rig = rig_with(pixel_size_um=None, camera={"band_shift_px": 9})
    window = user.launch(rig=rig, protocol=Protocol(wavelengths_nm="550,900", binning=2))
    scan = window.workspace(ScanWorkspace)
    actions = {each.text(): each for each in scan.rig_actions.menu.actions()}
    user.click(scan.rig.measure_button)
    assert scan.rig.no_scale.isVisible()
    user.click(user.dialog(RulerDialog).accept_button)
    user.until(lambda: scan.bench.readiness)
    assert scan.rig.no_scale.isHidden()
    user.until(actions["Measure &band shift…"].isEnabled)
    rig_file = config_folder() / "rig.toml"
    rig_file.write_text(rig_file.read_text().replace("Simulator", "Edited meanwhile"))
    actions["Measure &band shift…"].trigger()
    assert "at 900 nm" in user.answer("Save in the rig")
    saved = read_rig(config_folder() / "rig.toml")
    assert saved.name == "Edited meanwhile"
    assert saved.pixel_size_um == pytest.approx(25, rel=0.002)
    assert saved.band_shifts[-1] == pytest.approx((900, 4.2, 5.6), abs=0.5)


def test_a_missing_rig_file_never_falls_back_to_the_simulator(user, tmp_path):
    Preferences().set("rig", tmp_path / "gone.toml")
    scan = user.launch().workspace(ScanWorkspace)
    user.until(lambda: "gone.toml does not exist" in scan.rig.problem.text())
    assert not scan.references.button.isEnabled()
    assert scan.window().banner.isVisible()
    scan.bench.use_rig(EXAMPLE_RIGS / "instant.toml")
    user.until(scan.references.button.isEnabled)
    assert scan.window().banner.isHidden()
    assert scan.rig.problem.isHidden()


def test_an_earlier_piece_serves_as_own_normal_for_its_patient_only(user):
    window, scan = ready(user, rig_with(), SMALL_SWEEP)

    def scan_piece(piece, count):
        user.type(scan.specimen.specimen, f"{piece.capitalize()} {count}")
        assert scan.specimen.phantom().piece == piece
        start_scan(user, scan)
        user.until(lambda: len(window.session.scans) == count and scan.result.text())
        return window.session.shown.prediction

    assert scan.normal.isHidden()
    assert not scan_piece("normal", 1).own_normal
    user.until(scan.normal.isVisible)
    user.qtbot.keyClick(scan.normal.choice, Qt.Key.Key_Down)
    user.until(lambda: window.model.normal_for("Demo 1"))
    assert scan_piece("margin", 2).own_normal
    user.type(scan.specimen.patient, "Someone else")
    assert scan.normal.isHidden()
    assert not scan_piece("margin", 3).own_normal
    normal, _, other = window.session.scans
    window.session.study.move_scan(normal.id, other.subject)
    window.session.refresh_study()
    user.until(lambda: not window.model.normal_for("Demo 1"))


def test_setting_up_never_replaces_a_rig_file_that_it_could_not_read(user):
    rig_file, text = config_folder() / "rig.toml", "white_reflectence = 0.98  # mine\n"
    rig_file.write_text(text)
    Preferences().set("rig", rig_file)
    scan = user.launch().workspace(ScanWorkspace)
    user.until(scan.rig.problem.text)
    user.click(scan.rig.set_up_button)
    dialog = user.dialog(RigDialog)
    assert "'white_reflectence' is not a setting" in dialog.problem.text()
    assert dialog.pixel_size.value() == 0
    user.click(dialog.accept_button)
    assert "already exists" in dialog.problem.text()
    assert rig_file.read_text() == text


def test_a_scan_that_is_slow_to_open_still_shows_all_its_results(user, monkeypatch):
    window, scan = ready(user, rig_with(), SMALL_SWEEP)
    may_open, opening = threading.Event(), scan_run.open_file
    monkeypatch.setattr(
        scan_run, "open_file", lambda *given, **more: may_open.wait(60) and opening(*given, **more)
    )
    start_scan(user, scan)
    user.until(lambda: not window.session.is_camera_busy and window.model.analysis.is_idle)
    assert window.session.shown is None
    may_open.set()
    user.until(scan.result.text)
    shown = window.session.shown
    assert shown.prediction
    assert (shown.picture.ndim, shown.bands_committed, shown.scan.complete) == (3, None, True)
