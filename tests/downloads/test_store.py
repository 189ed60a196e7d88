import base64
import gzip
import hashlib
import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mirror import server, serving, write_zip  # noqa: F401
from safetensors.numpy import save

from genotok.downloads import transfer
from genotok.downloads.store import Stored
from genotok.errors import InputError
from genotok.settings.tables import Download

BODY = np.random.default_rng(0).bytes(400_000)
SHA256 = f"sha256:{hashlib.sha256(BODY).hexdigest()}"
MD5 = hashlib.md5(BODY)
PAGE = b"\n<!DOCTYPE html><html><body>Please sign in</body></html>"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(transfer, "PAUSES", (0, 0))


@pytest.fixture
def publish(server, tmp_path):  # noqa: F811
    def publish(body=BODY, name="file.dat", checksum=None):
        (server.root / name).write_bytes(body)
        row = Download(path=f"a/{name}", url=f"{server.url}/{name}", checksum=checksum)
        return Stored(row, tmp_path / "downloads")

    publish.server = server
    return publish


def place(stored, body):
    stored.file.parent.mkdir(parents=True, exist_ok=True)
    stored.file.write_bytes(body)


def refused(stored, cause):
    with pytest.raises(InputError, match=cause) as error:
        stored.obtain()
    assert stored.row.url in str(error.value)
    assert not stored.file.exists()


def cut_at(size):
    return lambda request: request.serve(cut=size)


def answer(*arguments):
    return lambda request: request.answer(*arguments)


def whole_files(tmp_path):
    table = io.BytesIO()
    pq.write_table(pa.table({"sequence": ["ACGT"] * 9}), table)
    archive = write_zip(tmp_path / "whole.zip", {"a/b.txt": BODY}).read_bytes()
    return {
        "zip": archive,
        "bin": archive,
        "gz": gzip.compress(BODY),
        "parquet": table.getvalue(),
        "safetensors": save({"w": np.ones(999)}, {"format": "pt"}),
        "json": b'{"width": 256, "layers": 4}',
    }


@pytest.mark.parametrize("checksum", [None, SHA256, f"MD5:{MD5.hexdigest()}"])
def test_fetches_once(publish, checksum):
    stored = publish(checksum=checksum)
    stored.obtain()
    written = stored.file.stat().st_mtime_ns
    stored.obtain()
    assert stored.file.read_bytes() == BODY and stored.file.stat().st_mtime_ns == written
    assert len(publish.server.requests) == 1 and SHA256 in stored.record.read_text()


@given(cuts=st.lists(st.integers(66_000, 90_000), min_size=1, max_size=4))
def test_resumes_for_as_long_as_it_gains(publish, cuts):
    stored, http = publish(checksum=SHA256), publish.server
    stored.file.unlink(missing_ok=True)
    http.requests[:], http.faults[:] = [], map(cut_at, cuts)
    stored.obtain()
    assert stored.file.read_bytes() == BODY
    assert [bool(asked) for _, asked in http.requests] == [False] + [True] * len(cuts)


@pytest.mark.parametrize("since", ["nothing", "republished", "damaged", "completed"])
def test_a_later_job_continues_only_a_sound_partial_file(publish, since):
    stored, http, body = publish(gzip.compress(BODY), "f.gz"), publish.server, BODY
    http.faults += [cut_at(200_000), answer(503), answer(503)]
    refused(stored, "gave up after 3 tries.*503")
    held = stored.part.stat().st_size
    if since == "republished":
        publish(gzip.compress(body := BODY[::-1]), "f.gz")
    elif since != "nothing":
        stored.part.write_bytes(b"x" * held if since == "damaged" else gzip.compress(BODY))
    stored.obtain()
    assert gzip.decompress(stored.file.read_bytes()) == body and not stored.part.exists()
    assert since != "nothing" or http.requests[-1][1] == f"bytes={held}-"


def test_passing_failures_are_retried_and_lasting_ones_are_not(publish):
    stored, http = publish(), publish.server
    http.faults.append(answer(404))
    refused(stored, "404")
    assert len(http.requests) == 1
    http.faults += [answer(429), answer(502)]
    stored.obtain()
    assert stored.file.read_bytes() == BODY


def test_a_server_that_has_gone_names_the_ways_out(tmp_path):
    with serving(tmp_path) as http:
        stored = Stored(Download(path="f", url=f"{http.url}/f"), tmp_path / "downloads")
    refused(stored, "refused.*by hand or set downloads.mirror")


@pytest.mark.parametrize("suffix", ["zip", "bin", "gz", "parquet", "safetensors", "json"])
def test_half_a_file_or_a_page_leaves_nothing(publish, tmp_path, suffix):
    body, name = whole_files(tmp_path)[suffix], f"file.{suffix}"
    refused(publish(body[: len(body) // 2], name), "cut off or damaged")
    refused(publish(PAGE, name), "a web page")
    refused(stored := publish(b"", name), "empty")
    assert not stored.record.exists() and not stored.part.exists()
    publish(body, name).obtain()
    assert stored.file.read_bytes() == body


@pytest.mark.parametrize("member", ["../up.txt", "a/../../up.txt", "/root.txt", "C:\\up.txt"])
def test_an_archive_with_a_path_that_escapes_is_refused(publish, tmp_path, member):
    body = write_zip(tmp_path / "bad.zip", {member: "ACGT"}).read_bytes()
    refused(publish(body, "task.zip"), "escapes its folder")


def test_the_published_checksum_holds(publish):
    refused(publish(BODY[:-1], checksum=SHA256), f"the table says {SHA256}")


@pytest.mark.parametrize(
    "header",
    [
        {"X-Linked-ETag": f'"{SHA256[7:]}"'},
        {"X-Goog-Hash": f"crc32c=AA==, md5={base64.b64encode(MD5.digest()).decode()}"},
    ],
)
def test_a_checksum_that_the_server_announces_holds(publish, header):
    publish.server.faults += [answer(302, b"", header | {"Location": "/file.dat"})]
    refused(publish(BODY[:-1]), "the server says")
    publish.server.faults += [lambda request: request.serve(header)]
    publish().obtain()


def test_the_first_checksum_holds_until_its_record_is_deleted(publish):
    (stored := publish()).obtain()
    stored.file.unlink()
    refused(publish(b"another version"), f"delete that to accept.*{SHA256}")
    stored.record.unlink()
    stored.obtain()
    assert stored.file.read_bytes() == b"another version"


def test_a_file_placed_by_hand_is_checked_and_never_deleted(publish):
    stored = publish()
    place(stored, PAGE)
    with pytest.raises(InputError, match=f"file.dat: this is a web page.*{stored.row.url}"):
        stored.obtain()
    assert stored.file.read_bytes() == PAGE
    place(stored, BODY)
    stored.obtain()
    place(stored, BODY[::-1])
    with pytest.raises(InputError, match=SHA256):
        stored.obtain()
    assert not publish.server.requests


def test_a_copy_of_another_revision_is_not_passed_off(publish):
    (old := publish()).obtain()
    row = old.row.model_copy(update={"url": publish(b"new", "v2.dat").row.url})
    with pytest.raises(InputError, match=f"another address, {old.row.url}"):
        Stored(row, old.folder).obtain()
    old.file.unlink()
    Stored(row, old.folder).obtain()
    assert old.file.read_bytes() == b"new"


@pytest.mark.parametrize("form", ["{url}/", "{root}", "file://{root}"])
def test_a_mirror_stands_in_for_the_publisher(publish, tmp_path, form):
    stored = publish(checksum=SHA256)
    with serving(tmp_path / "mirror") as mirror:
        address = form.format(url=mirror.url, root=mirror.root)
        with pytest.raises(InputError, match=r"a/file.dat: .*(404|no such file)"):
            stored.obtain(address)
        place(Stored(stored.row, mirror.root), BODY)
        stored.obtain(address)
    assert stored.file.read_bytes() == BODY and not publish.server.requests


def test_studies_that_run_at_once_share_one_transfer(publish):
    stored, together = publish(), threading.Barrier(3)
    publish.server.faults.append(lambda request: (time.sleep(0.2), request.serve()))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: (together.wait(), stored.obtain()), range(3)))
    assert stored.file.read_bytes() == BODY and len(publish.server.requests) == 1


def test_a_complete_folder_may_be_read_only(publish, monkeypatch, caplog):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    place(stored := publish(), BODY)
    monkeypatch.setattr("pathlib.Path.mkdir", refuse)  # permissions do not bind root
    stored.obtain()
    assert "cannot record the checksum" in caplog.text and not publish.server.requests
