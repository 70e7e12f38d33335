"""Starting the window."""

import gc
import logging
import signal
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from hsiscope.core.signals import ENDING_SIGNALS
from hsiscope.gui.main_window import MainWindow
from hsiscope.gui.preferences import config_folder
from hsiscope.gui.theme import apply_theme

_LOG_BYTES = 2**20
_SIGNAL_POLL_MS = 250
_SWITCH_INTERVAL_S = 0.0005


def make_application() -> QApplication:
    """The themed application, in an interpreter set up not to keep its event loop waiting."""
    # One repaint takes the interpreter's lock many times, each after this long a wait on a lane.
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    # A full collection stops every thread, and would walk all that the libraries have defined.
    gc.freeze()
    application = QApplication(["hsiscope"])
    apply_theme(application)
    return application


def run_window(path: Path | None) -> int:
    config_folder().mkdir(parents=True, exist_ok=True)
    log = RotatingFileHandler(config_folder() / "hsiscope.log", "a", _LOG_BYTES, 1, "utf-8", True)
    log.setFormatter(logging.Formatter("%(asctime)s %(name)s %(message)s"))
    logging.getLogger("hsiscope").addHandler(log)
    application = make_application()
    window = MainWindow(path)
    sys.excepthook = lambda _type, error, _trace: window.session.report(error)
    for number in (signal.SIGINT, *ENDING_SIGNALS):
        signal.signal(number, lambda *_: window.close_now())
    # Python handles a signal only when it next runs, which an idle event loop never lets it.
    ticker = QTimer(application, interval=_SIGNAL_POLL_MS)
    ticker.timeout.connect(lambda: None)
    ticker.start()
    window.show_within_screen()
    return application.exec()
