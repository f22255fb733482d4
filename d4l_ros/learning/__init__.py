"""Task-driven dictionary learning on image patches."""
