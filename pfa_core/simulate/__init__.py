"""Simulated SAR sea, coast and ships, for the demo, the tests, the benchmarks and extra training data."""
