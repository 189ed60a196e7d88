"""What `plan` says."""

import fcntl
import re
import shutil

import pytest
from filelock import FileLock
from studies import finish, movable_study, workflow
from support import plan_of, tiny_config, write_motif_task

from genotok.jobs.costs import Costs
from genotok.jobs.overview import overview
from genotok.models.build import build_model
from genotok.models.checkpoints import count_parameters
from genotok.settings.layers import merged
from genotok.tokenization.kinds.blocked_kmer import BlockedKmerTokenizer
from genotok.tokenization.store import write_tokenizer

STAGES = {"pretrain": ["pretrain"], "finetune": ["finetune"]}
LOG = "results/tiny/logs/task/busy.log"
WIDE = {"width": 256, "layers": 4}


def test_pretraining_costs_six_flops_a_parameter_a_token(tmp_path):
    pretrain = {"steps": 10_000, "batch_size": 256, "window": 4096}
    config = tiny_config(tmp_path, models={"a": WIDE}, pretrain=pretrain, assumed_tflops=100)
    parameters = count_parameters(build_model("mamba", vocab_size=9, **WIDE))
    expected = 6 * parameters * 10_000 * 256 * 4096 / 100e12 / 3600
    assert Costs(plan_of(config)).of("pretrain/a").gpu_hours == pytest.approx(expected, rel=0.1)


def test_fine_tuning_costs_follow_the_number_of_fits(tmp_path):
    def hours(**changes):
        return Costs(plan_of(tiny_config(tmp_path, **changes))).of("finetune/a/motif").gpu_hours

    # Three settings on seed 1, then seed 2 at the winner: four fits against two.
    assert hours(finetune={"learning_rate": [1e-3, 2e-3, 3e-3]}) == pytest.approx(2 * hours())
    assert hours(study={"seeds": 10}) == pytest.approx(5 * hours())


def test_downloads_are_sized_before_any_is_fetched(tmp_path):
    config = tiny_config(
        tmp_path, study={"tasks": ["prom_300_all"]}, downloads={"folder": str(tmp_path / "fetched")}
    )
    config["genomes"]["tiny"]["fasta"] = "{downloads}/genomes/hg19.fa.gz"
    text = overview(plan := plan_of(config), STAGES, dict.fromkeys(plan.jobs, ()), set())
    assert "4 of 4 files left" in text and "estimates, not measurements" in text
    assert re.search(r"genomes +1 +950 MB", text) and re.search(r"gue +3 +18 MB", text)
    assert not (tmp_path / "fetched").exists() and not (tmp_path / "results").exists()


def test_every_benchmark_task_and_large_download_has_a_size(tmp_path):
    plan = plan_of(tiny_config(tmp_path))
    costs = Costs(plan)
    assert {n for n, task in plan.catalogue.tasks.items() if task.options.get("counts")} <= {
        *costs.lengths
    }
    large = [path for path in plan.paths.downloads if path.endswith((".bin", "tensors", ".fa.gz"))]
    assert large and [path for path in large if not costs.size(plan.paths.folder / path)] == []


def test_a_users_tokenizer_is_priced_by_the_tokens_that_it_cuts(tmp_path):
    write_tokenizer(BlockedKmerTokenizer(4), tmp_path / "mine")
    tokenizers = {"bpe_32": {"kind": "file", "path": str(tmp_path / "mine")}}
    config = tiny_config(tmp_path, pretrain={"batch_size": 256, "window": 4096})
    config = merged(config, {"models": {"a": WIDE, "b": WIDE}}) | {"tokenizers": tokenizers}
    chars, own = (Costs(plan_of(config)).of(f"pretrain/{model}").gpu_hours for model in "ab")
    assert own == pytest.approx(chars / 4, rel=0.15)


def test_done_running_failed_and_left_beside_a_live_run(tmp_path):
    config = movable_study(tmp_path, study={"models": ["kmer_baseline"], "outputs": []})
    config = merged(config, {"models": {"kmer_baseline": {"k": 2, "penalty": 1}}})
    finish(tmp_path, config)
    names = ["bad", "busy", "old"]
    for name in names:
        write_motif_task(tmp_path / name)
    tasks = {name: {"folder": name} for name in names}
    config = merged(config, {"tasks": tasks, "study": {"tasks": ["motif", *names]}})
    for name in ("bad", "old"):
        (tmp_path / name / "test.csv").write_text(f"sequence,label\nAC,0\n{name}!,1\n")
    workflow(tmp_path, config, "tasks", "--keep-going", check=False)
    write_motif_task(tmp_path / "old")
    shutil.rmtree(tmp_path / "results/tiny/tasks/busy")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("results/**/*.json")}
    with FileLock(tmp_path / "results/tiny/.lock"), (tmp_path / LOG).open("rb") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        output = workflow(tmp_path, config, "plan")
    assert re.search(r"tasks +4 +1 +1 +1 +1 ", output) and re.search(r"finetune +4 +1 ", output)
    assert "bad/test.csv, line 3: '!'" in output and "old/test.csv" not in output
    assert before == {path: path.stat().st_mtime_ns for path in tmp_path.glob("results/**/*.json")}
