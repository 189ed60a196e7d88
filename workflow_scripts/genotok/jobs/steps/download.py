"""Fetching a file into the download folder, and linking the study to it."""

from os.path import relpath
from pathlib import Path
from typing import Any

from genotok import files
from genotok.downloads.hub import obtain_model
from genotok.downloads.store import Stored
from genotok.jobs.specs import DownloadJob
from genotok.settings.paths import hub_model


def download(job: DownloadJob, folder: Path, mirror: str, out_link: Path) -> dict[str, Any]:
    stored = Stored(job.row, folder)
    model = hub_model(job.row.path)
    checked = obtain_model(stored, *model, mirror) if model else stored.obtain(mirror)
    with files.whole(out_link) as draft:
        draft.symlink_to(relpath(folder.resolve() / job.row.path, out_link.parent.resolve()))
    return {"downloads": checked}
