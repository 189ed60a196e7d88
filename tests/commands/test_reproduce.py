"""`genotok reproduce`, with made-up results in place of Snakemake's."""

from types import SimpleNamespace

import pandas as pd
import pytest
import typer
from support import tiny_config, write_config
from synthetic import experiment, make_outputs, write_results

from genotok.commands import reproduce
from genotok.commands.run import snakemake_arguments
from genotok.errors import InputError

ACCURACY = {"controlled": 0.05, "published": 0.1}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command, and returns the protocols that were started."""
    studies = {}
    for protocol in reproduce.STUDIES:
        config = tiny_config(tmp_path, study={"name": protocol, "protocol": protocol})
        studies[protocol] = str(write_config(tmp_path, config, f"{protocol}.yaml"))

    def own(shipped):
        return studies["published" if shipped else "controlled"]

    monkeypatch.setattr(
        reproduce,
        "snakemake_arguments",
        lambda shipped, given: snakemake_arguments(None, ["--configfile", own(shipped), *given]),
    )

    def command(*arguments, failure=0):
        started = []

        def snakemake(line):
            protocol = "published" if studies["published"] in line else "controlled"
            started.append(protocol)
            if not failure and "-n" not in line:
                study = experiment("hybrid", ["hybrid_bert"], protocol=protocol, seeds=[1])
                means = {("hybrid_bert", "next_3mer"): ACCURACY[protocol]}
                layout = write_results(tmp_path / "results" / protocol, study, means)
                make_outputs(layout, study, ["numbers_hybrid", "claims_hybrid"])
            return failure

        monkeypatch.setattr(reproduce.subprocess, "call", snakemake)
        reproduce.reproduce(SimpleNamespace(args=[*map(str, arguments)]))
        return started

    return command


def test_both_protocols_end_up_side_by_side(run, tmp_path):
    assert run() == ["controlled", "published"]
    folder = tmp_path / "results" / "reproduction"
    row = pd.read_csv(folder / "tables/numbers_hybrid.tsv", sep="\t").iloc[0]
    assert row[["printed", "ours_published", "ours_controlled"]].tolist() == [0.1078, 0.1, 0.05]
    assert row[["status_published", "status_controlled"]].tolist() == ["agrees", "differs"]
    assert "Not tested: GROVER was not run" in (folder / "report.html").read_text()


def test_a_dry_run_or_a_failure_writes_no_page(run, tmp_path):
    assert run("-n") == ["controlled", "published"]
    with pytest.raises(typer.Exit):
        run(failure=1)
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("study", [{"name": "mine"}, {"protocol": "published"}])
def test_the_two_studies_must_stay_two(run, tmp_path, study):
    with pytest.raises(InputError, match=f"leave study.{next(iter(study))} unset"):
        run("--configfile", write_config(tmp_path, {"study": study}))
