"""A zip archive with a file for each sequence, as Genomic Benchmarks ships its tasks."""

import re
from pathlib import Path

from genotok.errors import InputError
from genotok.sequences.formats.opening import open_zip
from genotok.tasks.rows import RawSplit
from genotok.tasks.task import RawTask
from genotok.tasks.types.classification import Classification

DECLARATION = {
    "task_type": "classification",
    "options": {"archive": {"type": "path"}, "counts": {"type": "dict", "default": None}},
}
LAYOUT = "<name>/<train, dev or test>/<class>/<id>.txt"
_MEMBER = re.compile(r"(.*/)?(train|dev|test)/([^/]+)/([^/]+)\.txt")
_LITTER = re.compile(r"(^|/)(\.[^/]|__MACOSX/)")


def read(archive: str) -> RawTask:
    splits = {name: RawSplit(f"{archive} ({name})") for name in ("train", "dev", "test")}
    with open_zip(Path(archive)) as members:
        found, roots = [], set()
        for member in members.infolist():
            if (parts := _MEMBER.fullmatch(member.filename)) and not _LITTER.search(parts[0]):
                roots.add(parts[1] or "")
                found.append((splits[parts[2]], parts[3], member))
        if len(roots) > 1:
            raise InputError(f"holds several tasks: {', '.join(sorted(roots))}", archive)
        # By class and number, so that the order does not depend on who packed the archive.
        found.sort(key=lambda each: (each[1], len(each[2].filename), each[2].filename))
        for split, label, member in found:
            sequence = "".join(members.read(member).decode("utf-8-sig", "replace").split())
            split.add(sequence, label, within=member.filename)
    for name in ("train", "test"):
        if not splits[name].labels:
            raise InputError(f"holds no {name} examples; expected files {LAYOUT}", archive)
    splits = {name: split for name, split in splits.items() if split.labels}
    return RawTask(splits, Classification.of(splits))
