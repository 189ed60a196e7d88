import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, hold_out, needs_shared

from genotok.errors import InputError
from genotok.sequences.alphabet import to_bases, to_strings
from genotok.tasks.sources import folder
from genotok.tasks.task import Examples, load_task, write_task
from genotok.tasks.types.classification import Classification

CLEAN = "sequence,label\nACGT,NA\nGGTN,b\n"


def read(tmp_path, train, test=CLEAN):
    (tmp_path / "train.csv").write_text(train, encoding="utf-8", newline="")
    (tmp_path / "test.csv").write_text(test)
    write_task(folder.read(str(tmp_path)), tmp_path / "out")
    return load_task(tmp_path / "out")["train"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "My sites\n\n Label , id, SEQ \nNA,1,acgu\n,,\n\n b ,2,GGTR\n",
        '"sequence","label"\n"ACGT","NA"\n"GGTN","b"',
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    train = read(tmp_path, text)
    assert (to_strings(train.bases), train.type.classes) == (["ACGT", "GGTN"], ["NA", "b"])
    assert train.labels.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sequence,class\nACGT,1\n", "train.csv, line 1: the header has no column 'label'"),
        (CLEAN + "MKLV,b\n", "train.csv, line 4: 'L' is not a DNA base"),
        (CLEAN + ",b\n", "train.csv, line 4: the sequence is empty"),
        (CLEAN + "ACGT\n", "train.csv, line 4: the label is empty"),
        (CLEAN + "ACGT,b,c\n", "train.csv, line 4: 3 cells"),
        ("sequence,label\nACGT,b\n", "train.csv: holds one class only"),
        ("sequence,label\nACGT,b\nACGT,c\n", "test.csv, line 2: class 'NA' is not in"),
        (CLEAN + "ACGT,B\n", "train.csv, line 4: classes 'b' and 'B' look like one"),
        (CLEAN + "ACGT,1\nACGT,1.0\n", "line 5: classes '1' and '1.0' look like one"),
        (CLEAN + "ACGT,b\u200b\n", "line 4: classes 'b' and 'b.u200b' look like one"),
        ("sequence,label\n", "train.csv: holds no examples"),
    ],
)
def test_bad_tasks_name_file_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
    assert not (tmp_path / "out").exists()


@given(st.integers(0, 99), st.integers(2, 5))
def test_hold_out_keeps_classes_on_both_sides_and_copies_on_one(seed, classes):
    rng = np.random.default_rng(seed)
    distinct = ["AAAA" + "".join("ACGT"[n >> shift & 3] for shift in (0, 2, 4)) for n in range(60)]
    picks = np.r_[np.arange(60), rng.integers(60, size=40)]
    bases = to_bases([distinct[n] for n in picks])
    examples = Examples(bases, picks % classes, Classification([""] * classes))
    train, held = hold_out(examples, 0.1, seed)
    assert len(train) + len(held) == 100
    assert not {*to_strings(train.bases)} & {*to_strings(held.bases)}
    assert {*train.labels} == {*held.labels} == {*range(classes)}


@needs_shared
def test_reads_a_real_gue_task(tmp_path):
    write_task(folder.read(str(SHARED / "data/GUE/mouse/3")), tmp_path / "out")
    sizes = {name: len(split) for name, split in load_task(tmp_path / "out").items()}
    assert sizes == {"train": 1904, "dev": 239, "test": 239}
