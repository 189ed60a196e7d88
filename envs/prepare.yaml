# Genomes, tasks and tokenizers.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - filelock
  - pydantic
  - pyyaml
  - typer
  - numba
  - numpy
  - pyarrow
  - python-isal
  - xopen
  - biopython
  - pandas
  - scipy
  - tokenizers
