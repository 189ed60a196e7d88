"""Downloads in the real DAG."""

import shutil

from mirror import server, write_mirror  # noqa: F401
from support import genotok, write_config

TASK = "human_or_worm"
PATH = "genomic_benchmarks/demo_human_or_worm_v0.zip"


def study(name, folder):
    chosen = {"name": name, "models": ["kmer_baseline"], "tasks": [TASK], "outputs": []}
    return {"study": chosen, "results": str(folder / "results")}


def test_studies_share_a_folder_and_nothing_reruns(server, tmp_path):  # noqa: F811
    config = write_mirror(server, tmp_path)

    def run(name, *targets, check=True, **downloads):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        write_config(folder, study(name, folder) | {"downloads": config["downloads"] | downloads})
        return genotok(
            "run", *targets, "--configfile", "study.yaml", cwd=folder, check=check
        ).stdout

    server.faults.append(lambda request: request.answer(200, b"<html>Sign in</html>"))
    last_words = run("one", "tasks", check=False).splitlines()[-1]
    assert f"{server.url}/{PATH}: this is a web page" in last_words
    run("two", "download", mirror=str(server.root))
    run("one", "tasks")
    assert len(server.requests) == 1
    assert (tmp_path / "one/results/one/tasks" / TASK / "task.json").exists()
    shutil.rmtree(tmp_path / "one/.snakemake")
    shutil.rmtree(tmp_path / "downloads")
    assert "Nothing to be done" in run("one", "tasks")
    run("two", "download")
    assert (tmp_path / "downloads" / PATH).exists() and len(server.requests) == 2
    (tmp_path / "downloads" / PATH).write_bytes(b"PK, and then cut off")
    assert "cut off or damaged" in run("two", "tasks", check=False).splitlines()[-1]
