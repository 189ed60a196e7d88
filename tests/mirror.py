"""Small stand-ins for every download, in the publishers' layouts, and a loopback server for them.

Import the `server` fixture, then lay `write_mirror(server, folder)` over a study's config.
"""

import csv
import gzip
import hashlib
import re
import shutil
import threading
import zipfile
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import ROOT, dna, write_rows

ROWS_PER_CLASS = {"train": 12, "dev": 4, "test": 4}
CLASS_FOLDERS = {
    "coding_vs_intergenomic": ["coding_seqs", "intergenomic_seqs"],
    "human_or_worm": ["human", "worm"],
    "human_ensembl_regulatory": ["enhancer", "ocr", "promoter"],
}
CHROMOSOMES = ("chr1", "chr2", "chr20", "chr21", "chrX")


class _Handler(BaseHTTPRequestHandler):
    """Serves files with ETags and ranges. A test may queue other answers in `server.faults`."""

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=None, cut=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body[:cut] if self.command == "GET" else b"")

    def serve(self, headers=None, cut=None):
        file = self.server.root / urlsplit(self.path).path.lstrip("/")
        if not file.is_file():
            return self.answer(404)
        body = file.read_bytes()
        headers = {"ETag": f'"{hashlib.sha1(body).hexdigest()}"'} | (headers or {})
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        if not asked or self.headers.get("If-Range", headers["ETag"]) != headers["ETag"]:
            return self.answer(200, body, headers, cut)
        if (start := int(asked[1])) >= len(body):
            return self.answer(416)
        headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
        return self.answer(206, body[start:], headers, cut)

    def do_GET(self):
        self.server.requests.append((self.path, self.headers.get("Range")))
        (self.server.faults.pop(0) if self.server.faults else _Handler.serve)(self)

    def do_HEAD(self):
        """As the Hub, which is asked this before each file."""
        self.server.requests.append((self.path, None))
        self.serve({"X-Repo-Commit": self.path.split("/")[-2]})


@contextmanager
def serving(root):
    """A server with `root`, `url`, the `requests` that it has had and its queue of `faults`."""
    root.mkdir(parents=True, exist_ok=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as http:
        http.root, http.url = root, f"http://127.0.0.1:{http.server_port}"
        http.requests, http.faults = [], []
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield http
        finally:
            http.shutdown()


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "served") as http:
        yield http


def read_tsv(path):
    with path.open(newline="") as handle:
        return list(csv.DictReader(handle, delimiter="\t", restval=""))


def write_tsv(path, rows):
    with path.open("w", newline="") as handle:
        writer = csv.DictWriter(handle, rows[0], delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return str(path)


def write_zip(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def _write_genome(path, names, bases, rng, soft_masked):
    with gzip.open(path, "wt", compresslevel=1) as out:
        for name in names:
            lines = re.findall(".{1,50}", "N" * 100 + dna(bases - 100, rng))
            out.write(f">{name}\n")
            for at, line in enumerate(lines):
                out.write(f"{line.lower() if soft_masked and at // 6 % 2 else line}\n")


def write_genomes(root, bases, rng):
    """As the real ones: hg38 in upper case; hg19 soft-masked, with contigs besides chromosomes."""
    (folder := root / "genomes").mkdir(parents=True, exist_ok=True)
    _write_genome(folder / "hg38.ml.fa.gz", CHROMOSOMES, bases, rng, soft_masked=False)
    hg19 = [*CHROMOSOMES, "chrY", "chrM", "chr1_gl000191_random"]
    _write_genome(folder / "hg19.fa.gz", hg19, bases, rng, soft_masked=True)
    size, splits = bases // 4, ["train", "train", "valid", "test"]
    (folder / "hg38_splits.bed").write_text(
        "".join(
            f"{name}\t{at * size}\t{(at + 1) * size}\t{split}\n"
            for name in CHROMOSOMES
            for at, split in enumerate(splits)
        )
    )


def write_jaspar(path, rng):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as out:
        for number in range(1, 41):
            out.write(f">MA{number:04}.1\tTF{number}\n")
            counts = rng.multinomial(100, rng.dirichlet([0.3] * 4, rng.integers(4, 10)))
            for base, row in zip("ACGT", counts.T, strict=True):
                out.write(f"{base}  [{''.join(f'{count:7}' for count in row)} ]\n")


def _examples(classes, each, lengths, rng):
    """Sorted by class, as many real files are. A class shows in a sequence's first bases."""
    marks = [2 * (a + b) for a in "ACGT" for b in "TGCA"]
    return [
        (marks[label] + dna(rng.integers(*lengths) - 4, rng), label)
        for label in range(classes)
        for _ in range(each)
    ]


def write_task(root, row, rng, length):
    """One row of the table of tasks, in its benchmark's layout. Returns the row with new counts."""
    path, classes = root / row["path"].removeprefix("{downloads}/"), int(row["classes"])
    lengths = (length, length + (20 if row["source"] == "archive" else 1))
    sizes = {split: each for split, each in ROWS_PER_CLASS.items() if row[split]}
    splits = {split: _examples(classes, each, lengths, rng) for split, each in sizes.items()}
    if row["source"] == "archive":
        name = path.name.removesuffix("_v0.zip")
        folders = CLASS_FOLDERS.get(row["task"], ["negative", "positive"])
        members = {
            f"{name}/{split}/{folders[label]}/{number}.txt": sequence
            for split, rows in splits.items()
            for number, (sequence, label) in enumerate(rows)
        }
        write_zip(path, {f"{name}/": ""} | members)
    for split, rows in splits.items():
        if row["benchmark"] == "gue":
            write_rows(path / f"{split}.csv", rows)
        elif row["benchmark"] == "nt_revised":
            path.mkdir(parents=True, exist_ok=True)
            records = [
                {"sequence": s, "name": f"chr1:{n}00-{n}99|{y}", "label": y, "task": path.name}
                for n, (s, y) in enumerate(rows)
            ]
            pq.write_table(pa.Table.from_pylist(records), path / f"{split}.parquet")
    return row | {split: "+".join([str(each)] * classes) for split, each in sizes.items()}


def write_mirror(server, folder, checkpoints=None, genome_bases=20_000, length=64):
    """Fill `server.root`, write matching tables in `folder`, and return the config that uses them.

    `checkpoints` is a folder of ready-made `<name>/<file>`. The table keeps the shipped paths, less
    those of checkpoints that are not there, and every address in it is the server's.
    """
    root, rng = server.root, np.random.default_rng(0)
    downloads = [row["path"] for row in read_tsv(ROOT / "resources/downloads.tsv")]
    write_genomes(root, genome_bases, rng)
    write_jaspar(root / next(path for path in downloads if path.startswith("jaspar/")), rng)
    tasks = [write_task(root, row, rng, length) for row in read_tsv(ROOT / "resources/tasks.tsv")]
    paths = [path for path in downloads if not path.startswith("checkpoints/")]
    if checkpoints:
        shutil.copytree(checkpoints, root / "checkpoints", dirs_exist_ok=True)
        paths += [str(f.relative_to(root)) for f in sorted(root.glob("checkpoints/*/[!.]*"))]
    rows = [{"path": path, "url": f"{server.url}/{path}"} for path in paths]
    Path(folder).mkdir(parents=True, exist_ok=True)
    return {
        "downloads": {
            "folder": str(folder / "downloads"),
            "table": write_tsv(folder / "downloads.tsv", rows),
            "tasks": write_tsv(folder / "tasks.tsv", tasks),
        }
    }
