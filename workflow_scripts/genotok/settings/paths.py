"""Paths in the config: the user's own files, shipped ones, downloads and models on the Hub."""

import re
import time
from pathlib import Path

from genotok import files
from genotok.errors import unknown
from genotok.settings.schema import Config, Downloads, Strict
from genotok.settings.tables import Download, read_table
from genotok.settings.validation import ConfigError, Keys

HUB_SCHEME, HUB = "hf://", "https://huggingface.co"
# A study is planned with no network, so a model on the Hub is one download: the listing of that
# revision. The job that fetches it also fetches the files, and lays them beside it.
LISTING = "revision.json"
STATE = Path(".snakemake", "genotok")
_WORD = r"\w[\w.-]*"
_CLOCK_SECONDS = 2  # within which a file could change again and keep its time


class Source(Strict):
    """A file or folder that a job reads from outside the study."""

    path: str  # as the config gives it
    checksum: str = ""  # of what it holds, or of the rows that say what is downloaded
    downloads: list[str] = []  # its files, as paths in the download folder
    depth: int = 0  # of the first of those, below `path`


def expand(path: str, downloads: Downloads) -> Path:
    path = path.replace("{downloads}", downloads.folder).replace("{workflow}", str(files.WORKFLOW))
    return Path(path).expanduser()


def hub_model(listing: str) -> tuple[str, str] | None:
    """The model and revision, if a download is such a listing."""
    found = re.fullmatch(rf"huggingface/({_WORD}/{_WORD})\+({_WORD})/{LISTING}", listing)
    return (found[1], found[2]) if found else None


def files_in(path: Path) -> list[Path]:
    """Of the folder that the study runs in, only those at its top: the rest are results."""
    if path.is_dir() and Path.cwd().is_relative_to(path.resolve()):
        return sorted(file for file in path.glob("[!.]*") if file.is_file())
    return files.visible_files(path)


def content_checksum(path: Path) -> str:
    """Remembered while no file's ctime changes: unlike its mtime, nothing can set that back."""
    inside = files_in(path)
    states = [(str(f), s.st_size, s.st_ino, s.st_ctime_ns) for f in inside for s in [f.stat()]]
    if (note := STATE / "checksums" / files.digest(states)).exists():
        return note.read_text()
    checksum = files.checksum(path, inside)
    settled = all(state[-1] < (time.time() - _CLOCK_SECONDS) * 1e9 for state in states)
    if settled and STATE.parent.is_dir():
        files.write_text(note, checksum)
    return checksum


class Paths:
    def __init__(self, config: Config):
        self.settings, self.from_archive = config.downloads, config.from_archive
        self.folder = expand("{downloads}", self.settings)
        self.mirror = self.settings.mirror or ""
        if self.mirror and "://" not in self.mirror:
            self.mirror = str(expand(self.mirror, self.settings))
        rows = read_table(expand(self.settings.table, self.settings), Download)
        self.downloads = {path: row for path, (_, row) in rows.items()}
        self._under: dict[Path, list[str]] = {}
        for path in self.downloads:
            for part in (Path(path), *Path(path).parents[:-1]):
                self._under.setdefault(self.folder / part, []).append(path)
        self.local: dict[str, Source] = {}

    def _on_the_hub(self, given: str, at: Keys) -> Source:
        form = f"{HUB_SCHEME}({_WORD}/{_WORD})(?:@({_WORD}))?"
        if not (found := re.fullmatch(form, given, re.ASCII)):
            forms = f"{HUB_SCHEME}owner/name or {HUB_SCHEME}owner/name@revision"
            raise ConfigError(at, f"expected {forms}, not {given!r}")
        model, revision = found[1], found[2] or "main"
        path = f"huggingface/{model}+{revision}/{LISTING}"
        url = f"{HUB}/api/models/{model}/revision/{revision}"
        self.downloads[path] = Download(path=path, url=url)
        return Source(path=given, downloads=[path], depth=1)

    def source(self, given: str, at: Keys) -> Source:
        """A path that exists or can be downloaded. An archive's data is on another machine."""
        if given.startswith(HUB_SCHEME):
            return self._on_the_hub(given, at)
        if under := self._under.get(path := expand(given, self.settings)):
            checksum = files.digest([self.downloads[each].model_dump() for each in under])
            depth = len((self.folder / under[0]).parts) - len(path.parts)
            return Source(path=given, checksum=checksum, downloads=under, depth=depth)
        if self.from_archive:
            return Source(path=given)
        if re.search("[{}]", str(path)):
            raise ConfigError(at, f"Snakemake cannot take a path with braces, such as {path}")
        if not path.exists():
            near = {*path.parent.glob("[!.]*"), *self._under}
            beside = sorted(other.name for other in near if other.parent == path.parent)
            cause = unknown("file or folder", path.name, beside)
            raise ConfigError(at, f"in {path.parent}: {cause}")
        if given not in self.local:
            self.local[given] = Source(path=given, checksum=content_checksum(path))
        return self.local[given]
