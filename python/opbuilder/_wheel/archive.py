"""A wheel as a folder."""

from __future__ import annotations

import base64
import csv
import email
import hashlib
import io
import os
import re
import time
import zipfile
from collections.abc import Iterable
from pathlib import Path


class Unpacked:
    def __init__(self, folder: Path, name_parts: Iterable[str]) -> None:
        self.folder = folder
        #: Of its file: the name, the version, perhaps a build, and the three tags.
        self.name_parts = list(name_parts)

    @property
    def info(self) -> Path:
        return next(self.folder.glob("*.dist-info"))

    @property
    def files(self) -> list[Path]:
        return sorted(path for path in self.folder.rglob("*") if path.is_file())

    def fields(self, file: str, name: str) -> list[str]:
        """Of METADATA or WHEEL."""
        message = email.message_from_string((self.info / file).read_text("utf-8"))
        return message.get_all(name, [])

    def set_fields(self, file: str, name: str, values: Iterable[str]) -> None:
        # As text, since `email` would fold and encode the other fields.
        head, gap, body = (self.info / file).read_text("utf-8").partition("\n\n")
        head = re.sub(rf"(?mi)^{name}:.*\n([ \t].*\n)*", "", head.rstrip("\n") + "\n")
        head += "".join(f"{name}: {value}\n" for value in values)
        (self.info / file).write_bytes((head + gap[1:] + body).encode())

    def set_version(self, version: str) -> None:
        self.set_fields("METADATA", "Version", [version])
        self.name_parts[1] = version
        for folder in [self.info, *self.folder.glob("*-*.data")]:
            folder.rename(self.folder / f"{self.name_parts[0]}-{version}{folder.suffix}")

    def pack(self, folder: Path) -> Path:
        """Writes the wheel there, with a new RECORD."""
        wheel, record = folder / f"{'-'.join(self.name_parts)}.whl", self.info / "RECORD"
        seconds = max(int(os.environ.get("SOURCE_DATE_EPOCH") or time.time()), 315532800)
        rows = io.StringIO()
        record.touch()
        table = csv.writer(rows, lineterminator="\n")
        with zipfile.ZipFile(wheel, "w") as archive:

            def add(file: Path, data: bytes) -> None:
                member = zipfile.ZipInfo(name(file), time.gmtime(seconds)[:6])
                member.external_attr = (0o100755 if file.stat().st_mode & 0o100 else 0o100644) << 16
                archive.writestr(member, data, zipfile.ZIP_DEFLATED)

            def name(file: Path) -> str:
                return file.relative_to(self.folder).as_posix()

            for file in sorted(self.files, key=lambda file: file.is_relative_to(record.parent)):
                if file != record:
                    add(file, data := file.read_bytes())
                    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
                    table.writerow([name(file), f"sha256={digest.decode()}", len(data)])
            table.writerow([name(record), "", ""])
            add(record, rows.getvalue().encode())
        return wheel


def unpack(wheel: Path, folder: Path) -> Unpacked:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            path = archive.extract(member, folder)
            if member.external_attr >> 16 & 0o100:
                os.chmod(path, 0o755)
    return Unpacked(folder, wheel.stem.split("-"))
