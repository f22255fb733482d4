"""Findings about the inputs, and estimates of the parameters that suit them."""
