"""Reading and writing files so that faults name the file and nothing is left half written."""

import hashlib
import math
import mmap
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import DTypeLike, NDArray

from hsiscope.core.errors import HsiscopeError, InputError

MAX_TEXT_BYTES = 16 * 2**20
MAX_DECODED_BYTES = 64 * 2**30

_OVERWRITE_HINT = "Pass --overwrite to replace it."
_MOST_BYTES_IN_MEMORY = 256 * 2**20


@contextmanager
def reading(path: Path, expected: str) -> Iterator[None]:
    """Turn whatever a parser raises on a bad file into an `InputError` that names it."""
    if not path.is_file():
        raise InputError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}.")
    try:
        yield
    except InputError as error:
        if not str(error).startswith((path.name, f"Cannot read {path}")):
            error.args = (f"{path.name}: {error}",)
        raise
    except HsiscopeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:
        raise InputError(
            f"{path.name} is damaged, truncated or not {expected} ({error})."
        ) from error


def read_text(path: Path) -> str:
    """A text file as editors and spreadsheets save it, with its line ends made `\\n`."""
    from charset_normalizer import from_path

    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"It is over the {MAX_TEXT_BYTES >> 20} MB limit for a text file.")
    text = from_path(path, threshold=1.0, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise InputError("It is not a text file.")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def plain_stem(path: Path) -> str:
    """A folder's name, or a file's without `.hdr`, `.ome.tif` and the like."""
    if path.is_dir():
        return path.absolute().name
    return path.stem[:-4] if path.stem.lower().endswith(".ome") else path.stem


def beside(path: Path, names: Sequence[str]) -> list[Path]:
    """Files beside `path` that have one of `names`, with the suffix in either case."""
    paths = [path.parent / name for name in names]
    spellings = [each.with_suffix(s) for each in paths for s in (each.suffix, each.suffix.upper())]
    return [each for each in spellings if each.is_file()]


def map_array(path: Path, dtype: DTypeLike, shape: Sequence[int], offset: int) -> NDArray[Any]:
    """A read-only view of a file's bytes, which other processes mapping it share."""
    needed = offset + math.prod(shape) * np.dtype(dtype).itemsize
    size = path.stat().st_size
    if size < needed:
        raise InputError(
            f"The data is truncated: {path.name} has {size:,} bytes, but its header describes "
            f"{needed:,}. Copy the file again from its source."
        )
    if not math.prod(shape):
        raise InputError(f"It is empty: its header gives the shape {tuple(shape)}.")
    return np.asarray(np.memmap(path, dtype, "r", offset, tuple(shape)))


def array_to_decode_into(shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    """Room for a cube that cannot be mapped from its own file. A large one gets a scratch file."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= _MOST_BYTES_IN_MEMORY:
        return np.zeros(shape, dtype)
    if size > MAX_DECODED_BYTES:
        raise InputError(f"It decodes to over {MAX_DECODED_BYTES >> 30} GB, the limit.")
    if size > shutil.disk_usage(tempfile.gettempdir()).free:
        raise InputError(f"Decoding it needs {size / 1e9:.1f} GB free in {tempfile.gettempdir()}.")
    with tempfile.TemporaryFile() as scratch:
        return np.asarray(np.memmap(scratch, dtype, "w+", shape=tuple(shape)))


def checksum(path: Path) -> str:
    """XXH3-128, as `xxhsum -H2` prints it. It is quick enough not to hold up the end of a scan."""
    with path.open("rb") as file:
        digest: Any = xxhash.xxh3_128
        return str(hashlib.file_digest(file, digest).hexdigest())


def release_pages(array: NDArray[Any]) -> None:
    """Stop counting a mapped file against this process. It stays readable, and in the cache."""
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and sys.platform != "win32":
        owner.madvise(mmap.MADV_DONTNEED)


def require_version(found: object, newest: int) -> None:
    """Refuse a format version that this release does not know."""
    if not isinstance(found, int):
        raise InputError(f"Its version should be a plain whole number, not {found!r}.")
    if found > newest:
        raise InputError(
            f"It is in format version {found}, and this hsiscope reads up to {newest}. "
            "Open it with a newer release."
        )


def require_new(paths: Sequence[Path], overwrite: bool) -> None:
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give a file name.")
        if folder := next(filter(Path.is_file, path.parents), None):
            raise InputError(f"{folder} is a file, so nothing can be saved in it. Give a folder.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists. Choose another name.", _OVERWRITE_HINT)


@contextmanager
def writing(*paths: Path, overwrite: bool = False) -> Iterator[list[Path]]:
    """Yield a scratch path for each of `paths`; they take their places, in order, once all are
    written and on disk. The last is the one that makes the set readable, such as a header."""
    require_new(paths, overwrite)
    drafts = [_scratch_beside(path) for path in paths]
    try:
        with ExitStack() as tidying:
            for draft in drafts:
                tidying.enter_context(output_folder(draft.parent))
                tidying.callback(_discard, draft)
            yield drafts
            for draft in drafts:
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
            require_new(paths, overwrite)
            with _set_aside(paths if len(paths) > 1 else ()):
                for draft, path in zip(drafts, paths, strict=True):
                    draft.replace(path)
    except PermissionError as error:
        raise InputError(
            f"Cannot write {paths[-1]}: {error.strerror}. Close it wherever it is open, or save "
            "elsewhere."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot write {paths[-1]}: {error.strerror or error}.") from error


@contextmanager
def output_folder(folder: Path) -> Iterator[None]:
    """Make a folder and its parents. If the work fails, those that are new and empty go again."""
    new = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for each in new:
            with suppress(OSError):
                each.rmdir()
        raise


@contextmanager
def _set_aside(paths: Sequence[Path]) -> Iterator[None]:
    """Move an older set away, its last file first, so that old and new never read as one set.

    Windows will not move a file that is open or mapped, and then the older set is left whole.
    """
    moved: dict[Path, Path] = {}
    try:
        for path in filter(Path.exists, reversed(paths)):
            moved[path] = path.replace(_scratch_beside(path))
        yield
    except BaseException:
        for path, aside in reversed(moved.items()):
            aside.replace(path)
        raise
    for aside in moved.values():
        aside.unlink()


def _discard(draft: Path) -> None:
    if draft.exists():
        draft.unlink()


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(6)}.part")


def write_text(path: Path, text: str, *, overwrite: bool = False) -> None:
    with writing(path, overwrite=overwrite) as (draft,):
        draft.write_text(text, encoding="utf-8")
