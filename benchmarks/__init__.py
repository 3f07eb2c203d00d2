"""avdec against its peers: `python -m benchmarks --help`, and README.md for the method."""
