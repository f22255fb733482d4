"""The learner and its rivals on real off-road images."""
