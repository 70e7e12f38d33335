"""The emulators against the exchanges that manuals and other drivers document."""

import pytest

from hsiscope.acquisition.devices import VirtualClock
from hsiscope_drivers.emulators.cornerstone import CornerstoneEmulator
from hsiscope_drivers.emulators.kurios import KuriosEmulator
from hsiscope_drivers.emulators.sc10 import SC10Emulator
from hsiscope_drivers.emulators.scpi_led import ScpiLedEmulator
from hsiscope_drivers.emulators.varispec import VariSpecEmulator

EXCHANGES = {
    "varispec": (
        VariSpecEmulator,
        {},
        [
            (b"V ?\r", b"V ?\rv   137  400.00  720.00 50527\r"),
            (b"W 500.00\r", b"W 500.00\r"),
            (b"!", b"!>"),
            (b"W ?\r", b"W ?\rW  500.00\r"),
            (b"@", b"@C"),
            (b"W 900\r", b"W 900\r"),
            (b"@", b"@c"),
            (b"W?\r", b"W?\rW  500.00\r"),
            (b"R ?\r", b"R ?\rr    12\r"),
            (b"R 1\r", b"R 1\r"),
            (b"B 1\r", b"B 1\r"),
            (b"V ?\r", b"V ?\r137 400.00 720.00 50527\r"),
            (b"Y ?\r", b"Y ?\r30.80\r"),
            (b"D 460\r", b"D 460\r"),
            (b"D ?\r", b"D ?\r1\r460.00\r"),
            (b"B 2\r", b"B 2\rb     2\r"),
            (b"S 50527\r!V ?\r", b"S 50527\r!V ?\r"),
        ],
    ),
    "varispec as in its manual": (
        VariSpecEmulator,
        {"field_dialect": False, "star_after_refusal": True},
        [(b"W ?\r", b"W ?\rW 550.00\r"), (b"W 900\rW ?\r", b"W 900\rW ?\rW *\r")],
    ),
    "varispec interrupted": (
        VariSpecEmulator,
        {},
        [(b"I 1\r!", b"I 1\r!<"), (b"V ?\rW 5", b"V ?\rW 5"), (b"\x1b!@", b"\x1b!>@B")],
    ),
    "kurios": (
        KuriosEmulator,
        {},
        [
            (b"\r", b"CMD_NOT_DEFINED\r>"),
            (b"*IDN?\r", b"THORLABS KURIOS-VB1 SN-00000001 HW1.0 FW3.1 CN-00000001\r>"),
            (b"SP?\r", b"WLmax=730.000\rWLmin=420.000\r>"),
            (b"OH?\r", b"OH=271\r>"),
            (b"WL=550\r", b"\r>"),
            (b"WL?\r", b"WL=550.000\r>"),
            (b"BW?\r", b"BW=2\r>"),
            (b"ST?\r", b"ST=2\r>"),
            (b"WL=900\r", b"CMD_ARG_RANGE_ERR\r>"),
        ],
    ),
    "sc10": (
        SC10Emulator,
        {},
        [
            (b"ens?\r", b"ens?\r0\r> "),
            (b"ens\r", b"ens\r> "),
            (b"closed?\r", b"closed?\r0\r> "),
            (b"ENS\r", b"ENS\rCMD_NOT_DEFINED\r> "),
            (b"mode=9\r", b"mode=9\rCMD_ARG_INVALID\r> "),
        ],
    ),
    "cornerstone 260": (
        CornerstoneEmulator,
        {"model": "260"},
        [
            (b"WAVE?\r\n", b"WAVE?\r\n500.01\r\n"),
            (b"shutter o\r\nshutter?\r\n", b"shutter o\r\nshutter?\r\nO\r\n"),
            (b"IDLE?\r\nSTB?\r\n", b"IDLE?\r\nSTB?\r\n32\r\n"),
            (b"ERROR?\r\nSTB?\r\n", b"ERROR?\r\n1\r\nSTB?\r\n0\r\n"),
            (b"HANDSHAKE 1\r\n", b"HANDSHAKE 1\r\n0\r\n"),
        ],
    ),
    "cornerstone 260B": (
        CornerstoneEmulator,
        {"echoes": False, "move_s": 1},
        [(b"GOWAVE 600\nIDLE?\nWAVE?\n", b"0\r\n500.01\r\n"), (b"HANDSHAKE 1\n", b"00\r\n")],
    ),
    "led": (
        ScpiLedEmulator,
        {},
        [(b"OUTPUT1:STATE ON\n", b""), (b"SYST:ERR?\n", b'0,"No error"\n')],
    ),
}


@pytest.mark.parametrize("name", EXCHANGES)
@pytest.mark.parametrize("bytewise", [False, True])
def test_documented_exchanges(name, bytewise):
    emulator_class, state, exchanges = EXCHANGES[name]
    emulator = emulator_class(clock=VirtualClock(), **state)
    for sent, expected in exchanges:
        pieces = [bytes([byte]) for byte in sent] if bytewise else [sent]
        assert b"".join(map(emulator.feed, pieces)) == expected


def test_a_fault_waits_for_its_command_and_strikes_once():
    emulator = KuriosEmulator()
    emulator.drop_reply(to="WL=", skip=1)
    commands = [b"WL=500\r", b"BW=2\r", b"WL=510\r", b"WL?\r"]
    assert [emulator.feed(line) for line in commands] == [b"\r>", b"\r>", b"", b"WL=510.000\r>"]
