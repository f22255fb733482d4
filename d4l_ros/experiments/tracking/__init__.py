"""The DMD slides' experiments, and the scores of the tracker node's two jobs."""
