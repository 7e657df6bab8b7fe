"""Folders, ZIP archives and single files, as one list of JSON files. Nothing is ever extracted."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from anchorscope import limits
from anchorscope.errors import InputError

_NOT_DATA = ("node_modules", "__MACOSX")


@dataclass(frozen=True)
class File:
    path: PurePosixPath
    size: int | None
    open: Callable[[], IO[bytes]]

    def content(self) -> bytes:
        limit = limits.IMPORTED_FILE_BYTES
        if (self.size or 0) <= limit:
            with self.open() as stream:
                # No more than it declared, whatever it would expand to.
                content = stream.read(self.size)  # type: ignore[arg-type]
            if len(content) <= limit:
                return content
        raise InputError(
            f"{self.path.name} is over the limit of {limit >> 20} MB for one file. "
            "If Anchorscope made it, export it with --no-rollouts, or read it with anchorscope.load."
        )


@dataclass(frozen=True)
class Container:
    files: list[File]
    is_one_file: bool = False
    in_turn: Callable[[Sequence[Sequence[File]]], Iterator[int]] = lambda groups: iter(range(len(groups)))
    """The index of each group of files, while those files can be read."""


@contextmanager
def open_container(path: Path, name: str) -> Iterator[Container]:
    try:
        start = b"" if path.is_dir() else _first_bytes(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    found = list(_walk(path.resolve())) if path.is_dir() else []
    shards = [path] if start == b"PAR1" else [file for file in found if file.suffix == ".parquet"]
    if shards:
        from anchorscope.formats.importers.parquet import ParquetRows  # Loads pyarrow.

        rows = ParquetRows(
            {shard: name if shard == path else shard.name for shard in shards}, in_folder=path.is_dir()
        )
        yield Container(rows.files + _on_disk(found), in_turn=rows.in_turn)
    elif start.startswith(b"PK"):
        with _open_archive(path, name) as archive:
            yield Container(_members(archive, name))
    elif path.is_dir():
        yield Container(_on_disk(found))
    else:
        yield Container(
            [File(PurePosixPath(name), path.stat().st_size, partial(_open, path))], is_one_file=True
        )


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _first_bytes(path: Path) -> bytes:
    with _open(path) as stream:
        return stream.read(4)


def _is_data(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_DATA


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(_is_data, folders))
        yield from (Path(parent, name) for name in sorted(filter(_is_data, names)))


def _on_disk(paths: Sequence[Path]) -> list[File]:
    return [
        File(PurePosixPath(path.as_posix()), path.stat().st_size, partial(_open, path))
        for path in paths
        if path.suffix == ".json" and path.is_file()
    ]


def _open_archive(path: Path, name: str) -> ZipFile:
    try:
        return ZipFile(path)
    except (BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(
            f"{name} is a damaged or unfinished ZIP archive. Download or make it again."
        ) from error


def _members(archive: ZipFile, name: str) -> list[File]:
    entries = archive.infolist()
    expanded = sum(entry.file_size for entry in entries)
    advice = "Unpack it, and import the folder."
    if expanded > limits.ARCHIVE_BYTES:
        raise InputError(
            f"{name} expands to more than the limit of {limits.ARCHIVE_BYTES >> 30} GB. {advice}"
        )
    if len(entries) > limits.ARCHIVE_FILES:
        raise InputError(f"{name} has more than the limit of {limits.ARCHIVE_FILES:,} files. {advice}")
    # The other methods expand a whole block before any limit can be applied.
    if any(entry.flag_bits & 1 or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
        raise InputError(
            f"{name} has a password or an unusual compression. Unpack it, and import the folder."
        )
    files = [
        File(PurePosixPath(entry.filename.replace("\\", "/")), entry.file_size, partial(archive.open, entry))
        for entry in entries
    ]
    return [file for file in files if file.path.suffix == ".json" and all(map(_is_data, file.path.parts))]
