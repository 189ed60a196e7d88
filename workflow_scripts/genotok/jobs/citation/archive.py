"""One zip file for Zenodo. The same results always pack to the same bytes."""

import hashlib
import json
import re
import zipfile
from pathlib import Path

from genotok import files
from genotok.progress import log

LARGEST_GENOME = 100_000_000  # bytes, packed: about 200 Mb
_TEXT = (".json", ".yaml", ".txt", ".html")
_README = """\
The genotok study "{study}"

report.html has the results, methods.txt the methods, config.yaml every setting, and record.json
the commit, package versions, hardware and checksums of the inputs. The other files are described
in genotok's docs/reference/results.md. Check them with: sha256sum --check SHA256SUMS

To rebuild the tables and figures, with no GPU and no download:

    unzip {study}.zip -d results
    genotok run --configfile results/{study}/config.yaml --config from_archive=true

Left out: {left_out}.
A table or figure that reads one of those is kept as it was made, and not rebuilt.
"""


def _without_places(path: Path, places: list[str]) -> bytes:
    """A text file with this machine's folders put relative to the study's, or else numbered."""
    text, cwd = path.read_bytes(), Path.cwd()
    folders = sorted({Path(place).parent for place in places} - {Path("/")})
    for number, folder in reversed([*enumerate(folders, start=1)]):  # the deepest first
        inside = folder.relative_to(cwd) if folder.is_relative_to(cwd) else f"elsewhere{number}"
        for spelt in {f"{folder}/", json.dumps(f"{folder}/")[1:-1]}:
            whole = rb"(?<![\w}./-])" + re.escape(spelt.encode())
            text = re.sub(whole, f"{inside}/".encode(), text)
    return text


def _entry(name: str) -> zipfile.ZipInfo:
    """With no time, owner or permissions of this machine."""
    entry = zipfile.ZipInfo(name)
    entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
    return entry


def write_archive(always: list[Path], read: list[Path], places: list[str], out: Path) -> None:
    """`read` are the tasks, genomes and downloads that figures and tables read."""
    root, study = out.parent, out.parent.name
    genomes = [path for path in read if (path / "bases.bin").exists()]
    too_large = [path for path in genomes if (path / "bases.bin").stat().st_size > LARGEST_GENOME]
    packed = {f for path in {*always, *read} - {*too_large} for f in files.visible_files(path)}
    left_out = ", ".join(["checkpoints", *(f"the genome {path.name}" for path in too_large)])
    with files.whole(out) as draft, zipfile.ZipFile(draft, "w") as archive:
        readme = _README.format(study=study, left_out=left_out)
        archive.writestr(_entry(f"{study}/README.txt"), readme)
        sums = ""
        for path in sorted(packed):
            content = _without_places(path, places if path.suffix in _TEXT else [])
            archive.writestr(_entry(f"{study}/{path.relative_to(root)}"), content)
            sums += f"{hashlib.sha256(content).hexdigest()}  {path.relative_to(root)}\n"
        archive.writestr(_entry(f"{study}/SHA256SUMS"), sums)
    log.info(f"Packed {len(packed):,} files into {out}. Left out: {left_out}")
