# With `--software-deployment-method conda`, reference environments start from this Python.
# Foldline's own steps always run in the Python that runs Snakemake.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
