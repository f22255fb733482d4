"""What users keep on disk: checkpoints, and the parameter, team and key files."""
