"""Sources, toolchains and compiled variants."""
