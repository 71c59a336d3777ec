# The whole environment, and that of every rule but the benchmark's.
# The versions are those of uv.lock; tests/test_environments.py keeps the two in step.
name: exactcp
channels:
  - conda-forge
dependencies:
  - python=3.11
  - docutils=0.22.4
  - jinja2=3.1.6
  - joblib=1.6.0
  - jsonschema=4.26.0
  - matplotlib-base=3.11.2
  - numba=0.68.0
  - numpy=2.4.6
  - openpyxl=3.1.5
  - pandas=3.0.6
  - pyarrow=25.0.0
  - pyyaml=6.0.3
  - requests=2.34.2
  - scikit-learn=1.9.1
  - scipy=1.17.1
  - seaborn-base=0.13.2
  - statsmodels=0.15.0
  - tabulate=0.10.0
  - threadpoolctl=3.7.0
  - tqdm=4.70.1
  - pip
  # conda-forge has no Snakemake, and only older releases of the others.
  - pip:
      - filelock==4.7.0
      - narwhals==2.31.0
      - pillow==13.0.0
      - platformdirs==4.16.0
      - pynndescent==0.8.0
      - python-calamine==0.11.0
      - snakemake[reports]==9.27.2
      - umap-learn==0.6.1
