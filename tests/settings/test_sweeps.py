import pytest
import yaml
from support import plan_of

from genotok.commands.run import snakemake_arguments
from genotok.errors import InputError
from genotok.jobs.citation import origin
from genotok.jobs.plan import Plan
from genotok.settings.layers import merged, read_config

SWEPT = """\
tokenizers:
  of:
    kind: bpe
    genome: hg38
    label: BPE {vocab_size}
    sweep: {vocab_size: [256, 1024]}
models:
  net:
    genome: hg38
    width: 32
    heads: 2
    sweep:
      architecture: [bert, caduceus]
      tokenizer: [char, of]
study: {name: swept, models: [net], tasks: [chr20_donors], compare: [[net_bert_char, net]]}
"""


def swept(**changes):
    return plan_of(merged(yaml.safe_load(SWEPT), changes))


def test_a_family_stands_for_its_members_and_unfit_ones_are_skipped():
    (experiment,) = swept().experiments
    others = ["net_bert_of_256", "net_bert_of_1024", "net_caduceus_char"]
    assert list(experiment.models) == ["net_bert_char", *others]
    assert experiment.compare == [("net_bert_char", other) for other in others]
    assert experiment.skipped == [
        "Skipped, since 'caduceus' needs a complement for each token: "
        "net_caduceus_of_256, net_caduceus_of_1024."
    ]
    assert experiment.models["net_bert_of_1024"].label == "net, bert, BPE 1,024"


def test_a_member_is_planned_as_if_it_were_written_out():
    written = {
        "tokenizers": {"of_256": {"kind": "bpe", "genome": "hg38", "vocab_size": 256}},
        "models": {
            "net_bert_of_256": {"architecture": "bert", "tokenizer": "of_256", "genome": "hg38"}
            | {"width": 32, "heads": 2}
        },
        "study": {"name": "swept", "models": ["net_bert_of_256"], "tasks": ["chr20_donors"]},
    }
    jobs = ["tokenizer/of_256", "pretrain/net_bert_of_256", "finetune/net_bert_of_256/chr20_donors"]
    ours, theirs = swept(), plan_of(written)
    assert [ours.jobs[job] for job in jobs] == [theirs.jobs[job] for job in jobs]


def test_the_saved_config_gives_the_same_study():
    plan = swept(study={"controls": True})
    assert "net_bert_of_256_scratch" in plan.models
    saved = yaml.safe_load(origin.portable(plan.study.layers.in_one_file()))
    assert plan_of(saved).experiments == plan.experiments


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[256, 1024]", "[256, 5]", r"6: tokenizers.of.sweep.vocab_size: should be greater"),
        ("[256, 1024]", "[256, 256]", r"6: tokenizers.of.sweep.vocab_size: 256 is listed twice"),
        ("[256, 1024]", "[]", r"6: tokenizers.of.sweep.vocab_size"),
        ("[256, 1024]", "[4096]}\n  of_4096: {kind: char", "'of_4096', and that name is taken"),
        ("[256, 1024]", str([*range(20, 300)]), "may make 200 entries"),
        ("{vocab_size: [", "{vocab: [", "6: tokenizers.of.sweep.vocab: unknown key"),
        ("[char, of]", "[chars, of]", "14: models.net.sweep.tokenizer: unknown tokenizer 'chars'"),
        ("[char, of]", "[{a: 1}]", "14: models.net.sweep.tokenizer: only numbers"),
        ("[bert, caduceus]", "[brt]", "13: models.net.sweep.architecture: unknown architecture"),
        ("heads: 2", "head: 2", "11: models.net.head: unknown key"),
        ("models: [net]", "models: [net, net_caduceus_of_256]", "14: .*needs a complement"),
        ("[net_bert_char, net]", "[net, net]", "a pair must be two models"),
        ("[net_bert_char, net]", "[net, net_caduceus_of_256]", "unknown model of this study"),
    ],
)
def test_a_fault_is_reported_at_the_family(tmp_path, old, new, message):
    (tmp_path / "mine.yaml").write_text(SWEPT.replace(old, new))
    with pytest.raises(InputError, match=message):
        Plan([read_config(tmp_path / "mine.yaml")])


def test_overrides_reach_every_genome_and_every_shape_but_that_of_published_weights():
    overrides = {"genome": "laptop", "options": {"width": 16, "heads": 1}}
    plan = swept(overrides=overrides, study={"name": "x", "models": ["net", "cnn", "dnabert"]})
    assert plan.subjects("genome") == ["laptop"]
    options = {name: facts.options for name, facts in plan.experiments[0].models.items()}
    assert (options["net_bert_char"]["width"], options["net_bert_char"]["heads"]) == (16, 1)
    assert (options["cnn"], options["dnabert"]["width"]) == ({"width": 16}, 768)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"genome": "lapto"}, "overrides.genome: unknown genome"),
        ({"options": {"widht": 16}}, "overrides.options.widht: unknown option"),
        ({"options": {"width": 0}}, "overrides.options.width: should be greater"),
    ],
)
def test_bad_overrides(overrides, message):
    with pytest.raises(InputError, match=message):
        swept(overrides=overrides)


def test_shipped_studies_are_laid_in_their_order():
    arguments = snakemake_arguments(["vocabulary", "laptop_size"], [])
    assert [path.rpartition("/")[2] for path in arguments[-2:]] == [
        "vocabulary.yaml",
        "laptop_size.yaml",
    ]
