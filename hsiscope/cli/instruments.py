"""Commands that drive a rig or the simulator."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hsiscope.cli.console import note, progress_bar, report
from hsiscope.cli.margins import margin_lines
from hsiscope.cli.options import AsJson, Overwrite, ProtocolFile, RigFile, Seed, StudyFolder
from hsiscope.cli.prompts import ask_operator
from hsiscope.core.errors import InputError

if TYPE_CHECKING:
    from hsiscope.acquisition.rig_settings import DeviceChoice, Kind

app = typer.Typer()

Sweep = Annotated[
    str | None, typer.Option("--wavelengths", metavar="NM", help="450:900:5, a list, or a file.")
]
Exposure = Annotated[float | None, typer.Option(help="One exposure for all bands, not automatic.")]


@app.command(rich_help_panel="Instruments")
def scan(
    study: StudyFolder,
    patient: Annotated[str, typer.Option(metavar="ID", help="The patient's id.")],
    specimen: Annotated[str, typer.Option(metavar="ID", help="The specimen's id.")],
    face: Annotated[str, typer.Option(metavar="ID", help="Which face is up.")] = "1",
    rig: RigFile = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Default: on the simulator, the demo model; else none."),
    ] = None,
    normal: Annotated[
        Path | None, typer.Option(metavar="SCAN", help="This patient's known-normal tissue.")
    ] = None,
    protocol: ProtocolFile = None,
    wavelengths: Sweep = None,
    exposure_ms: Exposure = None,
    uncalibrated: Annotated[
        bool, typer.Option("--uncalibrated", help="Keep raw counts with no references.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Sweep a specimen into a study, and assess it."""
    from hsiscope.study.entries import Subject
    from hsiscope.workflows.scans.scan_job import ScanJob, SweepChoice, run_scan_job

    sweep = SweepChoice(rig, protocol, wavelengths, exposure_ms)
    job = ScanJob(study, Subject(patient, specimen, face), sweep, model, normal, not uncalibrated)
    try:
        with progress_bar() as progress:
            result, case = run_scan_job(job, ask_operator, note, progress)
    except KeyboardInterrupt as interruption:
        note(" ".join(["Interrupted.", *getattr(interruption, "__notes__", ())]))
        raise
    entry, quality, simulated = result.scan, result.scan.quality, case.source.simulated
    values = {
        "scan": entry.path,
        "sweep_s": result.sweep_s,
        "overlay_s": result.overlay_s,
        "prediction": entry.prediction,
        "quality": quality and quality.to_json(),
        "margin": case.to_json(with_names=True, with_pieces=False),
        "simulated": simulated,
    }
    lines = [f"Scan        {entry.path}", f"Sweep       {result.sweep_s:.1f} s"]
    lines += ["            Simulated"] * simulated
    lines += [f"Prediction  {entry.prediction}"] * bool(entry.prediction)
    if quality:
        lines.append(" ".join([f"Quality     {quality.verdict}.", *quality.problems]))
    lines += margin_lines(case)
    report(as_json, values, "\n".join(lines))


@app.command(rich_help_panel="Instruments")
def references(
    study: StudyFolder,
    rig: RigFile = None,
    protocol: ProtocolFile = None,
    wavelengths: Sweep = None,
    exposure_ms: Exposure = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A quick-scan model, to take only its bands."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Capture and check the dark and white that a study's next scans will use."""
    from hsiscope.study.study import Study
    from hsiscope.workflows.models.assessing import load_model
    from hsiscope.workflows.scans.references import capture_references
    from hsiscope.workflows.scans.scan_job import SweepChoice

    sweep = SweepChoice(rig, protocol, wavelengths, exposure_ms)
    quick = load_model(model) if model else None
    with sweep.connected(ask_operator, quick) as runner, progress_bar() as progress:
        pair = capture_references(runner, Study.open_or_create(study), progress)
    lifetime_h = runner.rig.settings.reference_lifetime_h
    text = f"The dark and white passed their checks, and are good for {lifetime_h:g} h."
    report(as_json, {**asdict(pair), "lifetime_h": lifetime_h}, text)


@app.command(rich_help_panel="Instruments")
def doctor(
    rig: RigFile = None,
    filters: Annotated[
        list[str] | None,
        typer.Option(
            "--filter", metavar="DRIVER,KEY=VALUE...", help="Such as varispec,port=COM3. Up to two."
        ),
    ] = None,
    camera: Annotated[str | None, typer.Option(metavar="DRIVER,KEY=VALUE...")] = None,
    shutter: Annotated[str | None, typer.Option(metavar="DRIVER,KEY=VALUE...")] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the rig if every device passes.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """List ports and drivers, test each device of a rig, and save it as a rig file."""
    from hsiscope.acquisition import rig_settings
    from hsiscope.formats.toml_settings import validated
    from hsiscope.workflows.scans.rig_checks import check_devices, serial_ports

    chosen = {
        "filter": [_device("filter", each) for each in filters or ()],
        "camera": camera and _device("camera", camera),
        "shutter": shutter and _device("shutter", shutter),
    }
    chosen = {kind: choice for kind, choice in chosen.items() if choice}
    if rig:
        chosen = {**dict(rig_settings.read_rig(rig)), **chosen}
    settings = (
        validated(rig_settings.RigSettings, chosen) if chosen else rig_settings.simulator_rig()
    )
    reports = list(check_devices(settings, ask_operator))
    passed = all(each.ok for each in reports)
    if save and passed:
        rig_settings.write_rig(settings, save, overwrite=overwrite)
    ports = serial_ports()
    drivers = {kind: rig_settings.driver_names(kind) for kind in rig_settings.KINDS}
    lines = [f"{kind.capitalize()} drivers: {', '.join(names)}" for kind, names in drivers.items()]
    lines += [f"Serial ports: {', '.join(f'{p.name} ({p.description})' for p in ports) or 'none'}"]
    lines += ["", f"Rig: {settings.name}"]
    lines += [f"{'ok  ' if each.ok else 'FAIL'}  {each.kind:<8}{each.detail}" for each in reports]
    lines += [f"Saved {save}." if passed else f"{save} was not saved."] * bool(save)
    values = {
        "ok": passed,
        "devices": [asdict(each) for each in reports],
        "ports": [asdict(each) for each in ports],
        "drivers": drivers,
    }
    report(as_json, values, "\n".join(lines))
    if not passed:
        raise typer.Exit(1)


def _device(kind: Kind, text: str) -> DeviceChoice:
    from hsiscope.workflows.scans.rig_checks import choice_from_text

    driver, *settings = (part.strip() for part in text.split(","))
    if unreadable := [each for each in settings if "=" not in each]:
        raise InputError(f"Write {unreadable[0]!r} as KEY=VALUE, as in varispec,port=COM3.")
    return choice_from_text(kind, driver, dict(each.split("=", 1) for each in settings))


@app.command(rich_help_panel="Instruments")
def calibrate(
    what: Annotated[Literal["pixel-size", "band-shift"], typer.Argument(help="What to measure.")],
    rig: Annotated[Path, typer.Option(metavar="FILE", help="The rig file.")],
    tick_mm: Annotated[float, typer.Option(min=0.001, help="The ruler's finest spacing.")] = 1.0,
    protocol: ProtocolFile = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Write the result into the rig file.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Measure pixel size on a ruler, or band-to-band image shift on a target."""
    from hsiscope.acquisition.rig_settings import write_rig
    from hsiscope.workflows.scans import rig_calibration
    from hsiscope.workflows.scans.scan_job import SweepChoice

    measured: dict[str, object]
    with SweepChoice(rig, protocol).connected(ask_operator) as runner, progress_bar() as progress:
        if what == "pixel-size":
            size_um = rig_calibration.measure_pixel_size_um(runner, tick_mm)
            measured, text = {"pixel_size_um": size_um}, f"One pixel is {size_um:g} µm."
        else:
            shifts = rig_calibration.measure_band_shifts(runner, progress)
            measured, text = {"band_shifts": shifts}, rig_calibration.describe_shifts(shifts)
    if overwrite:
        write_rig(runner.rig.settings.model_copy(update=measured), rig, overwrite=True)
    saved = f"Saved in {rig}." if overwrite else f"Pass --overwrite to save it in {rig}."
    report(as_json, {**measured, "saved": overwrite}, f"{text} {saved}")


@app.command(rich_help_panel="Instruments")
def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The study to make or add to.")],
    patients: Annotated[int, typer.Option(min=1, max=1000, help="How many phantom patients.")],
    seed: Seed = 0,
    site: Annotated[Literal["oral", "thyroid"], typer.Option(help="Their tissue.")] = "oral",
    resections: Annotated[
        bool, typer.Option("--resections", help="Add a full-field resection for each.")
    ] = False,
    tissue_types: Annotated[
        bool, typer.Option("--tissue-types", help="Label muscle, gland and so on.")
    ] = False,
    protocol: ProtocolFile = None,
    as_json: AsJson = False,
) -> None:
    """Make a study of labelled phantoms: a tumor, a normal and a margin piece for each patient."""
    from hsiscope.workflows.scans.scan_job import SweepChoice
    from hsiscope.workflows.scans.simulating import PIECES, simulate_study

    with progress_bar() as progress:
        study = simulate_study(
            folder,
            patients,
            seed=seed,
            site=site,
            pieces=(*PIECES, "resection") if resections else PIECES,
            tissue_types=tissue_types,
            protocol=SweepChoice(protocol=protocol).settings(),
            progress=progress,
        )
    scans = [
        {**asdict(each.subject), "scan": each.path, "labels": each.labels} for each in study.scans()
    ]
    values = {"study": study.folder, "patients": patients, "scans": scans, "simulated": True}
    report(as_json, values, f"The simulated study {folder} holds {len(scans)} scans.")
