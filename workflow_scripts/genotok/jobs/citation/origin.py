"""Where a study came from: genotok's commit, and its config as one file."""

import json
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from genotok.files import PACKAGE, WORKFLOW, read_json
from genotok.settings.layers import leaves

BUILT_FROM = PACKAGE / "commit.json"  # hatch_build.py puts it into wheels and source archives
_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def _git(checkout: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(checkout), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@cache
def commit(checkout: Path = WORKFLOW) -> tuple[str | None, bool]:
    """The commit, if it can be known, and whether tracked files had changed since."""
    if BUILT_FROM.exists():
        built = read_json(BUILT_FROM)
        return built["commit"], built["modified"]
    if not (checkout / ".git").exists():  # git would answer for any repository above this folder
        return None, False
    try:
        changes = _git(checkout, "status", "--porcelain", "--untracked-files=no")
        return _git(checkout, "rev-parse", "HEAD"), bool(changes)
    except (OSError, subprocess.CalledProcessError):
        return None, False


def portable(config: dict[str, Any]) -> str:
    """Every layer's settings in one, less those that only say where things lie at this site."""
    site = ("results", "work", "from_archive", "assumed_tflops")
    values = {key: value for key, value in config.items() if key not in site}
    values["downloads"] = {key: config["downloads"][key] for key in ("table", "tasks")}
    values = json.loads(json.dumps(values))  # or keys that share a value would get YAML's anchors
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=100)


def places(config: dict[str, Any]) -> list[str]:
    """Every absolute path that it names."""
    said = (v for _, value in leaves(config) for v in (value if type(value) is list else [value]))
    return sorted({str(Path(v).expanduser()) for v in map(str, said) if v.startswith(("/", "~/"))})
