channels:
  - conda-forge
dependencies:
  - python=3.13
  - charset-normalizer
  - jinja2
  - matplotlib-base
  - numba
  - numpy
  - pandas>=3
  - pingouin
  - pyarrow
  - pydantic
  - python-calamine
  - pyyaml
  - scikit-learn
  - scipy
  - seaborn
  - tqdm
