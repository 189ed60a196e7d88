# Training on NVIDIA GPUs.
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
  - peft
  - safetensors
  - scikit-learn
  - scipy
  - tokenizers
  - transformers
  - pytorch=2.10=cuda*
  - triton
  - gcc_linux-64 # Triton compiles its launcher as it runs
  - cuda-cudart-dev # and needs cuda.h for that
