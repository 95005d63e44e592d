# What a build is linked with if its study needs a library. Made in the cache, like the toolchain.
channels:
  - conda-forge
dependencies:
  - icu=78.3
  - liburing=2.14
  - libuuid=2.42.4
  - libxml2-devel=2.15.4
  - lz4-c=1.10.0
  - openssl=3.6.5
  - pkg-config=0.29.2
  # The toolchain has these too, and a server that can reach its copies loads those.
  - libgcc=16.2.0
  - libstdcxx=16.2.0
  - zlib=1.3.2
  - zstd=1.5.7
