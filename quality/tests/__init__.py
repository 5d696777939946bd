"""Tests of the quality harness."""
