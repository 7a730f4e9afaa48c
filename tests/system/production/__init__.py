"""Tests of what lets the tracer stay on in production."""
