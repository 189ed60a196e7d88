import pytest
from support import ROOT, plan_of, tiny_config

from genotok.errors import InputError
from genotok.jobs.plan import Plan
from genotok.settings.layers import read_config

DEMO = ROOT / "resources/studies/demo.yaml"


def over_the_demo(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    return Plan([read_config(DEMO), read_config(tmp_path / "mine.yaml")])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modles: {}", "line 1: .*'modles'; the nearest valid one is 'models'"),
        ("study:\n  seed: 3", "line 2: .*nearest valid one is 'seeds'"),
        (
            "study:\n  name: x\n  tasks: [chr20]\n  models:\n  - mamba_bpe\n  - mamba_chr",
            "line 6: .*'mamba_char'",
        ),
        ("study: {tasks: [chr20_donor]}", "nearest valid one is 'chr20_donors'"),
        ("study: {models: [mamba_char]}", "needs a 'name'"),
        (
            "experiments: {char_or_bpe: {compare: [[mamba_char, mamba_bp]]}}",
            "nearest valid one is 'mamba_bpe'",
        ),
        ("study: {seeds: [1, 1]}", "1 is listed twice"),
        ("study: {name: ../x}", "a name may hold only"),
        ("models:\n  mamba_char:\n    widht: 8", "line 3: .*nearest valid one is 'width'"),
        ("models: {mamba_char: {width: 0}}", "width: should be greater than or equal to 1"),
        ("models: {m: {architecure: mamba}}", "nearest valid one is 'architecture'"),
        ("models: {m: {extends: m}}", "extending itself"),
        ("models: {mamba_char: {pretrain: {step: 1}}}", "nearest valid one is 'steps'"),
        ("finetune: {shortcuts: {select_on_test: true}}", "these bias the scores"),
        ("tokenizers: {t: {kind: bpe}}", "t.genome: this setting is required"),
        ("tokenizers: {t: {kind: kmers}}", "nearest valid one is 'kmer'"),
        ("tasks: {t: {foldr: x}}", "nearest valid one is 'folder'"),
        (
            "tasks: {chr20_donors: {folder: nowhere, benchmark: chr20}}",
            "unknown file or folder 'nowhere'",
        ),
        ("work: a\nwork: b", "line 2: 'work' is already set on line 1"),
        ("study: [", "not valid YAML"),
    ],
)
def test_mistakes_name_file_line_and_remedy(tmp_path, text, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        over_the_demo(tmp_path, text)


def test_a_new_study_inherits_no_list(tmp_path):
    text = "study: {name: x, models: [kmer_baseline], tasks: [chr20_exons]}"
    (experiment,) = over_the_demo(tmp_path, text).experiments
    assert (list(experiment.tasks), experiment.compare) == (["chr20_exons"], [])


def test_an_entry_of_a_new_kind_is_replaced(tmp_path):
    plan = over_the_demo(tmp_path, "tokenizers: {bpe_4096: {kind: kmer, k: 3}}")
    assert plan.jobs["tokenizer/bpe_4096"].options == {"k": 3}


def test_unequal_budgets_are_reported(tmp_path):
    assert over_the_demo(tmp_path, "work: w").experiments[0].unmatched == []
    plan = over_the_demo(tmp_path, "models: {mamba_bpe: {pretrain: {steps: 7}}}")
    assert "bases seen in pretraining" in plan.experiments[0].unmatched[0]
    plan = over_the_demo(tmp_path, "models: {mamba_bpe: {finetune: {weight_decay: 0}}}")
    assert "other fine-tuning settings" in plan.experiments[0].unmatched[0]


def test_a_label_reaches_no_training_job(tmp_path):
    config = tiny_config(tmp_path)
    before = plan_of(config).jobs
    config["models"]["a"]["label"] = "Another"
    changed = {
        name.split("/")[0] for name, job in plan_of(config).jobs.items() if job != before[name]
    }
    assert changed == {"figure", "table", "report", "record"}


def test_a_task_read_from_a_local_copy_stays_in_its_benchmark(tmp_path):
    (tmp_path / "train.csv").touch()
    lindsey = plan_of({"tasks": {"virus_covid": {"folder": str(tmp_path)}}}).experiments[0]
    assert len(lindsey.tasks) == 44 and lindsey.tasks["virus_covid"].benchmark == "gue"


def test_next_kmer_inputs_are_never_flipped():
    study = {"name": "x", "protocol": "published", "models": ["mamba_char"], "tasks": ["next_3mer"]}
    job = plan_of({"study": study}).jobs["finetune/mamba_char/next_3mer"]
    assert not job.settings.shortcuts.flip_every_split
    with pytest.raises(InputError, match="cannot tell which end"):
        plan_of({"study": study | {"models": ["caduceus"]}})
