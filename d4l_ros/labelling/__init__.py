"""Decides where the ground slipped, and finds the images that showed it."""
