import pandas as pd
import pytest
from support import ROOT, plan_of, run_jobs, tiny_config, train_study, write_motif_task

from genotok import files
from genotok.errors import InputError
from genotok.jobs.plan import Plan
from genotok.settings.layers import read_config
from genotok.tasks.task import load_task


def test_the_papers_have_controls_and_three_pretrainings():
    plan = plan_of({})
    lindsey, hybrid = plan.experiments
    assert lindsey.controls["mamba_bpe"] == ["kmer_baseline", "mamba_bpe_scratch"]
    assert lindsey.controls["cnn"] == lindsey.controls["dnabert2"] == ["kmer_baseline"]
    assert hybrid.controls["hybrid_bert"] == ["markov_task", "hybrid_bert_scratch"]
    assert {m for m, facts in lindsey.models.items() if facts.checkpoints == 3} == {
        "mamba_char",
        "mamba_bpe",
    }
    assert "pretrain/mamba_char@3" in plan.jobs and "pretrain/hyenadna@2" not in plan.jobs
    assert not any(e.controls for e in plan_of({"study": {"controls": False}}).experiments[:1])


def test_a_study_with_its_own_models_has_controls_only_if_it_asks(tmp_path):
    (plain,) = plan_of(tiny_config(tmp_path)).experiments
    (asked,) = plan_of(tiny_config(tmp_path, study={"controls": True})).experiments
    assert list(plain.models) == ["a", "b"] and not plain.controls
    controls = [name for name, facts in asked.models.items() if facts.control]
    assert controls == ["kmer_baseline", "a_scratch", "b_scratch"]
    assert asked.compare == plain.compare == [("a", "b")]


def test_seeds_take_repeated_pretrainings_in_turn(tmp_path):
    changes = {"pretrain": {"learning_rate": [1e-3, 1e-2], "sweep_steps": 3}}

    def probabilities(**study):
        plan = plan_of(tiny_config(tmp_path, study={"seeds": 3, **study}, **changes))
        layout = run_jobs(
            plan, "genome", "task", "tokenizer", "pretrain", "finetune/a", "score/tiny/a"
        )
        saved = pd.read_parquet(layout.predictions("a", "motif"))
        return layout, saved.pivot(index="example", columns="seed", values="p_label")

    _, once = probabilities()
    layout, twice = probabilities(pretrain_seeds=2)
    assert (once == twice).all().tolist() == [True, False, True]
    first, second = (files.read_record(layout.pretraining(name)) for name in ("a", "a@2"))
    assert second["learning_rate"] == first["learning_rate"] and not second["sweep"]
    assert second["bases_seen"] == pytest.approx(first["bases_seen"], rel=0.1)
    assert second["test"]["loss"] != first["test"]["loss"]
    assert pd.read_csv(layout.scores("tiny", "a"), sep="\t")["checkpoint"].tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    "sizes", [{"train": 96, "dev": 32, "test": 40}, {"train": 100, "test": 40}]
)
def test_evaluating_on_validation_leaves_no_test_sequence_in_the_results(tmp_path, sizes):
    folder = write_motif_task(tmp_path / "own", sizes)
    study = {"models": ["kmer_baseline"], "evaluate": "validation"}
    config = tiny_config(tmp_path, study=study, tasks={"motif": {"folder": str(folder)}})
    config["models"]["kmer_baseline"] = {"k": 4, "penalty": 1}
    layout = train_study(config)
    kept = {name: pd.read_parquet(layout.task("motif") / f"{name}.parquet") for name in sizes}
    hidden = set(pd.read_csv(folder / "test.csv")["sequence"])
    assert not any(hidden & set(split["sequence"]) for split in kept.values())
    assert not set(kept["train"]["sequence"]) & set(kept["test"]["sequence"])
    scored = pd.read_parquet(layout.predictions("kmer_baseline", "motif"))["example"].nunique()
    assert scored == len(load_task(layout.task("motif"))["test"]) == sizes.get("dev", 10)
    assert "validation data" in plan_of(config).experiments[0].caveat


@pytest.mark.parametrize(("seeds", "trained"), [([1], ["a"]), ([3, 4], ["a", "a@3"])])
def test_a_seeds_checkpoint_does_not_depend_on_the_other_seeds(tmp_path, seeds, trained):
    plan = plan_of(
        tiny_config(tmp_path, study={"models": ["a"], "seeds": seeds, "pretrain_seeds": 3})
    )
    assert plan.subjects("pretrain") == trained
    assert plan.jobs["finetune/a/motif"].backbones.get(3) == ("a@3" if 3 in seeds else None)


def test_a_twin_trains_in_full_where_its_original_has_adapters():
    study = {"name": "x", "models": ["nt_v2"], "tasks": ["enhancers_types"], "controls": True}
    jobs = plan_of({"study": study}).jobs
    assert jobs["finetune/nt_v2/enhancers_types"].settings.lora
    assert not jobs["finetune/nt_v2_scratch/enhancers_types"].settings.lora


def test_an_override_that_would_flatten_a_sweep_is_refused(tmp_path):
    config = tiny_config(tmp_path, overrides={"options": {"width": 32}})
    config["models"]["a"]["sweep"] = {"width": [16, 64]}
    del config["models"]["a"]["width"]
    with pytest.raises(InputError, match="members would not differ"):
        plan_of(config)


def test_the_laptop_study_compares_like_with_like_on_nine_tasks():
    (laptop,) = Plan([read_config(ROOT / "resources/studies/laptop.yaml")]).experiments
    assert (len(laptop.tasks), len(laptop.seeds), laptop.protocol) == (9, 3, "controlled")
    assert {facts.genome for facts in laptop.models.values()} == {"laptop", None}
    assert not any(said.startswith("Mamba-char and Mamba-bpe") for said in laptop.unmatched)
    assert len(laptop.models) == 6
