"""One device of a rig: a choice of driver, and a form made from that driver's settings."""

from typing import Any

from pydantic.fields import FieldInfo
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit

from hsiscope.acquisition.rig_settings import DeviceChoice, Kind, driver_names, load_driver
from hsiscope.core.errors import HsiscopeError
from hsiscope.core.typehints import alternatives_of, choices_of
from hsiscope.gui.widgets import Card, Text, tipped
from hsiscope.workflows.scans.rig_checks import DeviceReport, choice_from_text, serial_ports

NONE = "none"

_UNITS = {
    "_px_per_s": "pixels/s",
    "_ms": "ms",
    "_s": "s",
    "_nm": "nm",
    "_px": "pixels",
    "_percent": "%",
    "_counts": "counts",
}
_SPELLINGS = {"visa": "VISA", "config": "configuration", "baud": "baud rate"}


class DeviceForm(Card):
    """Settings left blank keep the driver's defaults."""

    def __init__(self, title: str, kind: Kind, choice: DeviceChoice | None, optional: bool) -> None:
        self.driver = QComboBox()
        super().__init__(title, None, self.driver)
        self.kind = kind
        self.driver.addItems([NONE] * optional + driver_names(kind))
        self.fields: dict[str, QLineEdit | QComboBox] = {}
        self._form, self.verdict = QFormLayout(), Text()
        self.add(self.verdict, self._form)
        if choice and self.driver.findText(choice.driver.lower()) < 0:
            self.driver.addItem(choice.driver.lower())
        self.driver.setCurrentText(choice.driver.lower() if choice else NONE)
        self._build((choice.model_extra or {}) if choice else {})
        self.driver.currentTextChanged.connect(lambda: self._build({}))

    def choice(self) -> DeviceChoice | None:
        name = self.driver.currentText()
        if name == NONE:
            return None
        texts = {
            key: (field.text() if isinstance(field, QLineEdit) else field.currentText()).strip()
            for key, field in self.fields.items()
        }
        return choice_from_text(self.kind, name, {key: text for key, text in texts.items() if text})

    def show_report(self, report: DeviceReport) -> None:
        self.verdict.say(report.detail, "good" if report.ok else "danger")

    def _build(self, values: dict[str, Any]) -> None:
        while self._form.rowCount():
            self._form.removeRow(0)
        self.fields.clear()
        self.verdict.say("")
        if self.driver.currentText() == NONE:
            return
        try:
            known = load_driver(self.kind, self.driver.currentText()).Settings.model_fields
        except HsiscopeError as error:
            self.verdict.say(str(error), "danger")
            return
        for key, about in sorted(known.items(), key=lambda item: not item[1].is_required()):
            self.fields[key] = _field(key, about, _as_text(values.get(key)))
            self._form.addRow(about.title or _label(key), self.fields[key])


def _label(key: str) -> str:
    """Such as "Settling (ms)". A setting's name ends in its unit."""
    suffix = next((each for each in _UNITS if key.endswith(each)), "")
    words = " ".join(_SPELLINGS.get(each, each) for each in key.removesuffix(suffix).split("_"))
    return words[:1].upper() + words[1:] + (f" ({_UNITS[suffix]})" if suffix else "")


def _field(key: str, about: FieldInfo, text: str) -> QLineEdit | QComboBox:
    default = None if about.is_required() else about.get_default(call_default_factory=True)
    blank = "required" if about.is_required() else _as_text(default) or "default"
    choices = (
        [port.name for port in serial_ports()] if key == "port" else _choices(about.annotation)
    )
    tip = f"{about.description or ''}\nIn the rig file: {key}".strip()
    if key != "port" and not choices:
        return tipped(QLineEdit(text, placeholderText=blank), tip)
    box = tipped(QComboBox(editable=True), tip)
    box.addItems(choices)
    box.setCurrentText(text)
    if editor := box.lineEdit():
        editor.setPlaceholderText(blank)
    return box


def _choices(annotation: Any) -> list[str]:
    switch = ["true", "false"] if bool in alternatives_of(annotation) else []
    return [*switch, *map(str, choices_of(annotation))]


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}={item}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return " ".join(map(_as_text, value))
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
