from pathlib import Path

import pytest

from hsiscope.core.errors import InputError
from hsiscope.formats.files import writing
from hsiscope.formats.manifest import LabelledCube, read_manifest
from hsiscope.formats.table import read_table, write_table
from hsiscope.formats.wavelength_file import resolve_wavelengths


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "450.5\n455\n460.25",
        "450.5, 455, 460.25\n",
        "band,wavelength_nm\r\n0,450.5\r\n1,455\r\n2,460.25\r\n\r\n",
        "Filter of Müller;\nBand;Wellenlänge (nm)\n1;450,5\n2;455\n3;460,25\n",
        "Wavelength\n450,5\n455\n460,25\n",
        "WAVELENGTH (µm)\tFWHM\n0.4505\t0.01\n0.455\t0.01\n0.46025\t0.01\n",
        "# from the vendor\n1  450.5  10\n2  455  10\n3  460.25  10\n",
        "450.5 nm\n455 nm\n460.25 nm\n",
        "sep=;\nband;nm\n1;450,5\n2;455\n3;460,25\n",
        "Calibration, 2021\n\nband,nm\n1,450.5\n2,455\n3,460.25\n",
    ],
)
def test_wavelength_lists_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "w.csv").write_bytes(text.encode(encoding))
    assert resolve_wavelengths(str(tmp_path / "w.csv")) == (450.5, 455, 460.25)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("450,5\n455,5\n", "one number or two columns"),
        ("Wavenumber (cm-1)\n1990\n2005\n", "wavenumbers"),
        ("# wavenumber\n1990\n2005\n", "wavenumbers"),
        ("450.5,900.1\n455.5,905.1\n", "which column"),
        ("450\nn/a\n460\n", "not a number"),
    ],
)
def test_doubtful_wavelength_lists_are_refused(tmp_path, text, message):
    (tmp_path / "w.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        resolve_wavelengths(str(tmp_path / "w.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "patient,cube,labels\n#7,in/a.hdr,a.png\n",
        "\ufeffOur study\n\nCube; PATIENT ;Labels;notes\nin\\a.hdr;#7;a.png;x, y\n;;;\n",
        'Title\nSubtitle\nMore\npatient\tcube\tlabels\n"#7"\tin/a.hdr\ta.png\n',
        "# a comment\npatient,cube,labels\n# another\n#7,in/a.hdr,a.png\n",
        "Patient ID,Cube file,Mask\n#7,in/a.hdr,a.png\n#7,in/a.hdr,a.png\n",
        "patient_id,patient,cube,label,labels\n1,#7,in/a.hdr,tumor,a.png\n",
        '"","patient","cube","labels","dark","white"\n"1","#7","in/a.hdr","a.png",NA,NA\n',
        'patient,cube,labels,normal\n#7,"""in\\a.hdr""",a.png,-\n',
    ],
)
def test_training_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    assert read_manifest(tmp_path / "t.csv") == [
        LabelledCube("#7", tmp_path / "in/a.hdr", tmp_path / "a.png")
    ]


@pytest.mark.parametrize(
    ("name", "patient", "message"),
    [("t.csv", "#N/A", "starts with #N/A"), ("t.csv", "#REF!", "#REF!"), ("t.xlsx", "b", "as CSV")],
)
def test_a_broken_formula_or_a_workbook_is_named(tmp_path, name, patient, message):
    (tmp_path / name).write_text(f"patient,cube,labels\na,a.hdr,a.png\n{patient},b.hdr,b.png\n")
    with pytest.raises(InputError, match=message):
        read_manifest(tmp_path / name)


def test_references_are_found_under_their_usual_headings(tmp_path):
    text = "patient,cube,labels,Dark ref,white_reference_path,Normal-File\na,c,l,d,w,~/n"
    (tmp_path / "t.csv").write_text(text)
    (row,) = read_manifest(tmp_path / "t.csv")
    assert (row.dark, row.white, row.normal) == (tmp_path / "d", tmp_path / "w", Path.home() / "n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patient,cube,labels\n007,a,b\n7,c,d", "007 and 7 may be one"),
        ("patient,cube,labels\n7,a,b\n7.0,c,d", "7 and 7.0 may be one"),
        ("patient,cube,labels\nNA,a,b", "has no patient"),
        ("Title\npatient,cube,truth\n7,a,b", "The nearest has no labels"),
    ],
)
def test_doubtful_training_tables_are_refused(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_manifest(tmp_path / "t.csv")


def test_written_text_is_never_a_formula(tmp_path):
    write_table(tmp_path / "t.csv", [["=1+1", "a,b", -1]])
    assert read_table(tmp_path / "t.csv") == [["'=1+1", "a,b", "-1"]]


def test_a_failed_write_leaves_the_old_files_and_no_new_ones(tmp_path):
    (old := tmp_path / "a").write_text("old")

    def fill_the_disk():
        with writing(old, tmp_path / "b", overwrite=True) as drafts:
            drafts[0].write_text("new")
            raise OSError(28, "No space left on device")

    with pytest.raises(InputError, match="No space left"):
        fill_the_disk()
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("a", "old")]
