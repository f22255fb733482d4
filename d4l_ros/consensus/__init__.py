"""How robots agree on one model."""
