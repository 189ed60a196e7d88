# Downloads, on a machine with a network.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - filelock
  - huggingface_hub
  - pydantic
  - pyyaml
  - python-isal
  - requests
  - typer
  - urllib3
  - xopen
