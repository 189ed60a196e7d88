"""The names in the leakage audit's file, which its step writes and the tables read."""

KINDS = ("exact", "reverse_complement", "shifted", "near")  # the closest first
SPLITS = ("train", "dev")  # those in which a copy is looked for


def genome_column(genome: str) -> str:
    return f"in({genome})"
