"""Drives robots through recordings."""
