"""Patches of ground in an image, and the maps made of them."""
