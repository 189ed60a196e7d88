"""A Hub model's settings, tokenizer and weights, at the commit that its listing names."""

import json
import os
import re
from pathlib import PurePosixPath

from genotok import files
from genotok.downloads.store import Checked, Stored
from genotok.errors import InputError
from genotok.progress import log
from genotok.settings.paths import HUB, HUB_SCHEME
from genotok.settings.tables import Download

# Data only. A repository's Python files are never fetched.
_SMALL = {
    "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "vocab.txt"
}  # fmt: skip
_WEIGHTS = (  # the first form that a repository has
    r"model\.safetensors",
    r"model\.safetensors\.index\.json|model-\d+-of-\d+\.safetensors",
    r"pytorch_model\.bin",
    r"pytorch_model\.bin\.index\.json|pytorch_model-\d+-of-\d+\.bin",
)


def _wanted(names: list[str]) -> list[str]:
    forms = ([name for name in names if re.fullmatch(form, name)] for form in _WEIGHTS)
    return [*sorted(_SMALL.intersection(names)), *next(filter(None, forms), [])]


def obtain_model(listing: Stored, model: str, revision: str, mirror: str | None) -> Checked:
    """The listing stays in the download folder, so a branch is resolved once."""
    import huggingface_hub as hub

    api = hub.HfApi(os.environ.get("HF_ENDPOINT"))
    try:
        if not (mirror or listing.file.exists()):
            info = api.model_info(model, revision=revision)
            names = [{"rfilename": file.rfilename} for file in info.siblings or []]
            files.write_text(listing.file, json.dumps({"sha": info.sha, "siblings": names}))
        checked, said = listing.obtain(mirror), files.read_json(listing.file)
        if not re.fullmatch("[0-9a-f]{40}", commit := str(said.get("sha"))):
            raise InputError("is not the Hub's listing of a model; delete it", listing.file)
        if re.fullmatch("[0-9a-f]{40}", revision) and commit != revision:
            raise InputError(f"lists commit {commit}, not {revision}; delete it", listing.file)
        log.info(f"To get these same files anywhere, write {HUB_SCHEME}{model}@{commit}")
        for name in _wanted([file["rfilename"] for file in said["siblings"]]):
            path = PurePosixPath(listing.row.path).with_name(name)
            row = Download(path=str(path), url=f"{HUB}/{model}/resolve/{commit}/{name}")
            stored = Stored(row, listing.folder)
            if not (mirror or stored.file.exists()):
                api.hf_hub_download(model, name, revision=commit, local_dir=listing.file.parent)
            checked |= stored.obtain(mirror)
    except hub.errors.HfHubHTTPError as error:
        raise InputError(
            f"the Hub answered {error.response.status_code}. Check the name {model!r} and the "
            f"revision {revision!r}; for a private or gated model, log in with `hf auth login`",
            listing.row.url,
        ) from None
    return checked
