"""Which of two settings holds, and that one which cannot hold is refused."""

import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, genotok, plan_of, tiny_config

from genotok.errors import InputError
from genotok.jobs.citation import origin
from genotok.jobs.plan import Plan
from genotok.settings.layers import STUDIES, ConfigFile, read_config

MAMBAS = {"name": "x", "models": ["mamba_char", "mamba_bpe"], "tasks": ["gue", "nt_revised"]}
RATE = {"learning_rate": 0.000123}


def over(study, /, **mine):
    return Plan([read_config(STUDIES / f"{study}.yaml"), ConfigFile(mine, "mine.yaml")])


def fine_tuning(plan):
    return [job for job in plan.jobs.values() if job.step == "finetune" and job.tokenizer]


@pytest.mark.parametrize(
    "mine",
    [
        {"finetune": RATE},
        {"overrides": {"finetune": RATE}},
        {"models": {"mamba_char": {"finetune": RATE}, "mamba_bpe": {"finetune": RATE}}},
    ],
)
def test_a_users_rate_holds_on_every_task_of_the_published_recipes(mine):
    jobs = fine_tuning(over("as_published", study=MAMBAS, **mine))
    assert [job.grid["learning_rate"] for job in jobs] == [[0.000123]] * 2 * 36


def test_a_users_tokenizer_holds_even_if_it_is_the_catalogues_own():
    mine = {"mamba_bpe": {"tokenizer": "bpe_4096", "pretrain": {"batch_size": 7}}}
    job = over("as_published", study=MAMBAS, models=mine).jobs["pretrain/mamba_bpe"]
    assert (job.tokenizer, job.settings.batch_size) == ("bpe_4096", 7)
    assert job.settings.final_rate == 1e-4  # the rest of the recipe holds
    assert over("as_published", study=MAMBAS).jobs["pretrain/mamba_bpe"].tokenizer == "dnabert2"


PLACES = {  # in the order of the manual's table
    "finetune": lambda value: {"finetune": value},
    "model": lambda value: {"models": {"m": {"finetune": value}}},
    "task": lambda value: {"models": {"m": {"finetune": {"for_tasks": {"chr20": value}}}}},
    "overrides": lambda value: {"overrides": {"finetune": value}},
}


@settings(max_examples=15)
@given(st.sets(st.tuples(st.sampled_from([1, 2]), st.integers(0, len(PLACES) - 1)), min_size=1))
def test_the_later_layer_wins_and_within_it_the_narrower_key(claims):
    model = {"architecture": "mamba", "tokenizer": "char", "pretrain": False}
    base = {"study": {"name": "x", "models": ["m"], "tasks": ["chr20"]}, "models": {"m": model}}
    said = [
        ConfigFile([*PLACES.values()][place]({"clip": 10 * layer + place}), "", layer=layer)
        for layer, place in claims
    ]
    plan = Plan([ConfigFile(base, "base", layer=1), *said])
    layer, place = max(claims)
    assert {job.settings.clip for job in fine_tuning(plan)} == {10 * layer + place}


@pytest.mark.parametrize("place", ["model", "overrides"])
def test_epochs_displace_the_steps_of_an_earlier_layer(place):
    mine = PLACES[place]({"epochs": 2})
    mine |= {"models": {"small_hybrid": mine["models"]["m"]}} if place == "model" else {}
    found = over("demo", **mine).jobs["finetune/small_hybrid/excerpt_next_3mer"].settings
    assert (found.epochs, found.steps) == (2, None)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"architecture": "kmer_linear", "tokenizer": "char"}, "m.tokenizer: .*no network"),
        ({"architecture": "kmer_linear", "finetune": {"epochs": 3}}, "epochs: .*no network"),
        ({"extends": "mamba_char", "keep_layers": 1}, "set `layers` instead"),
        ({"extends": "mamba_char", "pretrain": {"mask_rate": 0.3}}, "not pretrained by masking"),
        ({"extends": "mamba_char", "finetune": {"epochs": 1, "steps": 5}}, "only one can hold"),
        ({"extends": "dnabert", "pretrain": {"steps": 5}}, "not pretrained further"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(model, cause):
    study = {"name": "x", "models": ["m"], "tasks": ["chr20"]}
    with pytest.raises(InputError, match=cause):
        plan_of({"study": study, "models": {"m": model}})


def test_an_override_that_no_model_takes_is_refused():
    study = {"name": "x", "models": ["kmer_baseline"], "tasks": ["chr20"]}
    with pytest.raises(InputError, match=r"overrides\.finetune\.epochs: no model of this study"):
        plan_of({"study": study, "overrides": {"finetune": {"epochs": 2}}})


def test_a_task_pointed_at_a_new_file_keeps_what_it_is(tmp_path):
    (tmp_path / "new.csv").touch()
    first = {"file": "old.csv", "regression": True, "group_column": "gene", "test_share": 0.3}
    study = {"name": "x", "models": ["kmer_baseline"], "tasks": ["t"]}

    def pointed(**source):
        given = [{"study": study, "tasks": {"t": first}}, {"tasks": {"t": source}}]
        return Plan([ConfigFile(values, "mine.yaml") for values in given])

    for plan in (pointed(file=str(tmp_path / "new.csv")), moved := pointed(folder=str(tmp_path))):
        job = plan.jobs["task/t"]
        assert (job.task_type, job.options["group_column"]) == ("regression", "gene")
    assert moved.study.layers.notices == ["tasks.t has a new source, and so no test_share"]


def test_settings_shows_each_value_in_decimals_with_its_file(tmp_path):
    (tmp_path / "mine.yaml").write_text("models:\n  mamba_char:\n    finetune: {epsilon: 1.0e-7}")
    arguments = ["--study", "demo", "--configfile", "mine.yaml", "--task", "chr20_donors"]
    output = genotok("settings", *arguments, "--model", "mamba_bpe", cwd=tmp_path).stdout
    for row in [
        r"finetune.epsilon +0.0000001 +mine.yaml, line 3",
        r"model.width +32 +resources/studies/demo.yaml, line",
        r"finetune.weight_decay +[\d.]+ +config.yaml, line",
        r"tokenizer.segment +4096 +default",
    ]:
        assert re.search(f"^{row}", output, re.MULTILINE), output
    line = int(re.search(r"pretrain.steps .* line (\d+)", output)[1])
    assert "steps: 400" in (ROOT / "resources/studies/demo.yaml").read_text().split("\n")[line - 1]


def test_a_verdict_between_models_of_two_sizes_is_not_of_their_tokenizers(tmp_path):
    (experiment,) = plan_of(tiny_config(tmp_path, models={"b": {"width": 32}})).experiments
    assert experiment.differences("a", "b") == ["architecture or size"]


def saved_and_read(plan):
    return yaml.safe_load(origin.portable(plan.study.layers.in_one_file()))


@pytest.mark.parametrize("order", [1, -1])
def test_a_saved_config_keeps_the_order_of_the_users_files(order):
    said = [{"finetune": {"steps": 5}}, {"finetune": {"epochs": 2}}][::order]
    plan = Plan([read_config(STUDIES / "demo.yaml"), *(ConfigFile(each, "") for each in said)])
    assert fine_tuning(plan_of(saved_and_read(plan))) == fine_tuning(plan)


def test_what_the_user_changes_in_a_saved_config_wins():
    saved = saved_and_read(over("as_published", study=MAMBAS))
    saved["finetune"] |= RATE
    saved["models"]["mamba_bpe"]["tokenizer"] = "kmer_6"
    jobs = fine_tuning(plan_of(saved))
    assert {(job.tokenizer, *job.grid["learning_rate"]) for job in jobs} == {
        ("char", 0.000123),
        ("kmer_6", 0.000123),
    }
    assert all(job.settings.shortcuts.select_on_test for job in jobs)
