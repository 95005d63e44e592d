# What compiles PostgreSQL. The workflow creates this environment itself, in the cache.
channels:
  - conda-forge
dependencies:
  - gcc_linux-64=16.2.0
  - binutils_linux-64=2.46.1
  - sysroot_linux-64=2.34
  - make=4.4.1
  - bison=3.8.2
  - flex=2.6.4
  - perl=5.44.0
