"""The errors a user can act on. Each message says what was found and what to do next."""


class HsiscopeError(Exception):
    """A fault whose message is fit to show as it is, with no traceback.

    `option_hint` ends the message with the command-line options that would help.
    """

    def __init__(self, message: str = "", option_hint: str = "") -> None:
        super().__init__(f"{message} {option_hint}".strip())
        self.option_hint = option_hint

    @property
    def without_options(self) -> str:
        """The message as the window shows it."""
        return str(self).replace(self.option_hint, "").strip()


class InputError(HsiscopeError):
    """A file or a setting is unreadable, inconsistent or missing something."""


class Unstated(InputError):
    """A cube's file leaves open something that only the user can say, such as its band axis."""

    def __init__(self, message: str, option_hint: str = "", choices: tuple[str, ...] = ()) -> None:
        super().__init__(message, option_hint)
        #: The arrays in the file that could each be the cube.
        self.choices = choices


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
