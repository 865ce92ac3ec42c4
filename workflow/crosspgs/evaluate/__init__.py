"""Accuracy of scores in test people."""
