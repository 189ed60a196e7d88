"""Whatever is reused from work/ is checked, and made again if it is damaged."""

import shutil

import pytest
from support import tiny_config, train_study

from genotok import files

DAMAGES = {
    "cut off": lambda content: content[: len(content) // 2],
    "one byte changed": lambda content: bytes(
        byte ^ (at == len(content) // 2) for at, byte in enumerate(content)
    ),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["model/model.safetensors", "model/model.json", "run.json"])
def test_the_results_are_the_same_after_damage_to_every_run(tmp_path, name, damage):
    layout = train_study(config := tiny_config(tmp_path, study={"models": ["a"], "seeds": 1}))
    made = layout.pretrained("a"), layout.finetuned("a", "motif"), layout.predictions("a", "motif")
    before, damaged = [*map(files.checksum, made)], [*tmp_path.glob(f"work/*/{name}")]
    for path in damaged:
        path.write_bytes(DAMAGES[damage](path.read_bytes()))
    shutil.rmtree(layout.root)
    train_study(config)
    assert len(damaged) == 2 and [*map(files.checksum, made)] == before


def test_damaged_predictions_are_made_again(tmp_path):
    layout = train_study(config := tiny_config(tmp_path, study={"models": ["a"], "seeds": 1}))
    before = layout.predictions("a", "motif").read_bytes()
    (saved,) = tmp_path.glob("work/*/*.parquet")
    saved.write_bytes(saved.read_bytes()[:-9])
    assert train_study(config).predictions("a", "motif").read_bytes() == before
