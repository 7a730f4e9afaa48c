"""The promises of libheapscribe.so, tested through LD_PRELOAD alone."""
