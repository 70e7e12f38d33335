"""The errors a user can act on. Each message says what was found and what to do next."""


class HsiscopeError(Exception):
    """A fault whose message is fit to show as it is, with no traceback."""


class InputError(HsiscopeError):
    """A file or a setting is unreadable, inconsistent or missing something."""


class CalibrationError(HsiscopeError):
    """Dark and white references are absent, bad, or do not belong with a scan."""


class ModelError(HsiscopeError):
    """A model cannot be trained on, or applied to, the data given."""


class StudyError(HsiscopeError):
    """A study cannot be opened or cannot take what was offered."""


class DeviceError(HsiscopeError):
    """An instrument failed, refused a command or did not answer in time."""


class Cancelled(HsiscopeError):
    """The user stopped the work."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)
