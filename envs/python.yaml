# The jobs' Python under `snakemake --sdm conda`. `make env` installs the same pinned packages.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - backports.zstd==1.9.0
      - greenlet==3.5.6
      - Jinja2==3.1.6
      - lz4==4.4.5
      - matplotlib==3.11.2
      - numpy==2.4.6
      - pandas==3.1.2
      - psutil==7.2.2
      - psycopg==3.3.11
      - psycopg-binary==3.3.11
      - pydantic==2.14.4
      - PyYAML==6.0.5
      - scipy==1.17.1
      - tpchgen-cli==4.0.0
