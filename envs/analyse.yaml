# Scores, tables, figures and the report.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12  # conda-forge has wordcloud for this one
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
  - jinja2
  - matplotlib-base
  - pandas
  - scikit-learn
  - scipy
  - tokenizers
  - wordcloud
