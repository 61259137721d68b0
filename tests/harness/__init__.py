"""Starts real Spark, and the built corefit, for tests and benchmarks."""
