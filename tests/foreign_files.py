"""Writers of other programs' formats, from their descriptions and without hsiscope's code."""

import struct

import h5py
import numpy as np

ENVI_TYPES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12, "u4": 13, "i8": 14, "u8": 15}
NM = (500.0, 550.0, 600.0, 650.0, 700.0)


def counts(shape=(6, 7, 5), level=0):
    """(row, col, band), with no two values alike."""
    return (level + np.arange(np.prod(shape))).reshape(shape).astype(np.uint16)


def write_envi(header, cube, interleave="bil", offset=0, suffix=".raw", nm=NM, **fields):
    """`cube` is (row, col, band). An underscore in a field's name stands for a space."""
    rows, cols, bands = cube.shape
    axes = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave]
    header.parent.mkdir(parents=True, exist_ok=True)
    header.with_suffix(suffix).write_bytes(b"x" * offset + cube.transpose(axes).tobytes())
    fields = {
        "samples": cols,
        "lines": rows,
        "bands": bands,
        "header_offset": offset,
        "data_type": ENVI_TYPES[cube.dtype.str[1:]],
        "interleave": interleave,
        "byte_order": int(cube.dtype.str[0] == ">"),
        "wavelength_units": "nm",
        "wavelength": nm and "{" + ",\n".join(map(str, nm)) + "}",
        **fields,
    }
    lines = [f"{key.replace('_', ' ')} = {v}" for key, v in fields.items() if v is not None]
    header.write_text("\n".join(["ENVI", *lines, ""]), encoding="utf-8")
    return header


def write_specim(folder, cube, dark, white, white_ms=10):
    for prefix, array, ms in (
        ("", cube, 10),
        ("DARKREF_", dark, 10),
        ("WHITEREF_", white, white_ms),
    ):
        header = folder / "capture" / f"{prefix}{folder.name}.hdr"
        write_envi(header, array, tint=ms, wavelength_units=None)
    return folder


def write_tivita(path, cube):
    rows, cols, bands = cube.shape
    stored = np.empty((cols, rows, bands), ">f4")
    for row in range(rows):
        stored[:, rows - 1 - row] = cube[row]
    path.write_bytes(struct.pack(">3i", cols, rows, bands) + stored.tobytes())
    return path


def im3_record(name, kind, payload):
    return (
        struct.pack(f"<i{len(name)}s2i", len(name), name.encode(), len(payload) + 8, kind) + payload
    )


def im3_container(name, *children):
    return im3_record(name, 0, bytes(8) + b"".join(children))


def _im3_numbers(name, values, code="f"):
    head = struct.pack("<i", 0) if len(values) == 1 else struct.pack("<2i", 1, len(values))
    return im3_record(
        name, 7 if code == "f" else 6, head + struct.pack(f"<{len(values)}{code}", *values)
    )


def write_im3(path, *cubes, nm=NM, comment="none"):
    def image(cube):
        rows, cols, bands = cube.shape
        spectra = [
            im3_container(
                "", im3_container("Spectrum", im3_container("", _im3_numbers("Wavelengths", [v])))
            )
            for v in nm
        ]
        return im3_container(
            "",
            _im3_numbers("Shape", [cols, rows, bands], "i"),
            im3_record("Thumbnail", 1, struct.pack("<4i", 0, 1, 1, 3) + bytes(6)),
            im3_record(
                "Data", 1, struct.pack("<4i", 0, cols, rows, bands) + cube.astype("<u2").tobytes()
            ),
            im3_record("SampleID", 10, struct.pack("<2i", 0, len(comment)) + comment.encode()),
            im3_record("Unknown", 99, b"abc"),
            im3_container("Spectra", *spectra),
            _im3_numbers("Exposure", [20.0] * bands),
            _im3_numbers("MillimetersPerPixel", [0.025]),
        )

    dyes = im3_container(
        "SpectralLibrary", im3_container("Spectra", _im3_numbers("Wavelengths", [400] * 5))
    )
    top = im3_container("", dyes, im3_container("DataSet", *map(image, cubes)))
    path.write_bytes(struct.pack("<i", 1985) + top)
    return path


def write_v73(path, compression=None, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in variables.items():
            file.create_dataset(
                name.replace("__", "/"), data=np.atleast_2d(array).T, compression=compression
            )
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path
