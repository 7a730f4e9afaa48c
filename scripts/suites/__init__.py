"""The parts of scripts/test-outside-suites."""
