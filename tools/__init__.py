"""For maintainers: generated files, fuzzing and the benchmark."""
