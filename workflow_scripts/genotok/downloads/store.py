"""The download folder. A file gets its name there only once whole and checked, and then stays.

Its checksum is recorded when it is first seen, fetched or placed by hand, and holds from then on.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from genotok import files
from genotok.downloads.checks import checksums, format_fault
from genotok.downloads.transfer import Transfer
from genotok.errors import InputError, blaming
from genotok.progress import log
from genotok.settings.paths import HUB
from genotok.settings.tables import Download

Checked = dict[str, dict[str, str]]  # each file's address and checksum


@dataclass(frozen=True)
class Stored:
    """One row's place in a download folder."""

    row: Download
    folder: Path

    @property
    def file(self) -> Path:
        return self.folder / self.row.path

    @property
    def record(self) -> Path:
        return self.folder / ".checksums" / f"{self.row.path}.json"

    @property
    def part(self) -> Path:
        return self.folder / ".partial" / self.row.path

    def obtain(self, mirror: str | None = None) -> Checked:
        """Check the file, after fetching it if it is not there."""
        if not self.file.exists():
            lock = FileLock(self.part.with_name(f".{self.part.name}.lock"), mode=0o666)
            with files.waiting_for(lock, f"another run that is fetching {self.file}"):
                if not self.file.exists():
                    return self._fetch(self._address(mirror))
        cure = f"Replace it with {self.row.url}, or delete it to have that fetched"
        with blaming(self.file, form=f"{{}}. {cure}"):
            checked = self._record(self._verified(self.file))
        log.info(f"{self.file}: already there, and checked")
        return checked

    def _address(self, mirror: str | None) -> str:
        if mirror:
            return f"{mirror.rstrip('/')}/{self.row.path}"
        if (hub := os.environ.get("HF_ENDPOINT")) and self.row.url.startswith(f"{HUB}/"):
            return hub.rstrip("/") + self.row.url.removeprefix(HUB)
        return self.row.url

    def _expected(self) -> dict[str, str]:
        """The checksum to hold the file to, if there is one yet, and who says so."""
        if self.row.checksum:
            return {self.row.checksum.lower(): "the table says"}
        if not self.record.exists():
            return {}
        record = files.read_record(self.record)
        if record["url"] != self.row.url and self.file.exists():
            raise InputError(f"this copy stands for another address, {record['url']}")
        source = f"{self.record} (delete that to accept a new version) records"
        return {record["checksum"]: source} if record["url"] == self.row.url else {}

    def _verified(self, path: Path, announced: str | None = None) -> str:
        expected = ({announced: "the server says"} if announced else {}) | self._expected()
        found = checksums(path, expected)
        wrong = [each for each in expected if each not in found.values()]
        # Bytes that have been through the format's check once need not go through it again.
        if (wrong or not self._is_recorded(found["sha256"])) and (fault := format_fault(path)):
            raise InputError(fault)
        if wrong:
            ours = found[wrong[0].partition(":")[0]]
            raise InputError(f"its checksum is {ours}, but {expected[wrong[0]]} {wrong[0]}")
        return found["sha256"]

    def _is_recorded(self, checksum: str) -> bool:
        ours = {"url": self.row.url, "checksum": checksum}
        return self.record.exists() and files.read_record(self.record) == ours

    def _record(self, checksum: str) -> Checked:
        try:
            if not self._is_recorded(checksum):
                files.write_record(self.record, {"url": self.row.url, "checksum": checksum})
        except OSError as error:  # a folder that another user shares read-only
            log.warning(f"{self.record}: cannot record the checksum ({error.strerror})")
        return {self.row.path: {"url": self.row.url, "checksum": checksum}}

    def _fetch(self, address: str) -> Checked:
        log.info(f"Fetching {address}")
        transfer = Transfer(address, self.part)
        for last in (False, True):  # the fault may lie in the bytes that were resumed from
            announced = transfer.run()
            try:
                checksum = self._verified(self.part, announced)
                break
            except InputError as error:
                transfer.discard()
                if last or not transfer.resumed:
                    raise InputError(str(error), address) from None
                log.warning(f"{address}: {error}; starting afresh")
        with self.part.open("rb") as handle:
            os.fsync(handle)
        checked = self._record(checksum)
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.part.replace(self.file)
        transfer.discard()
        log.info(f"{self.file}: {self.file.stat().st_size:,} bytes, {checksum}")
        return checked
