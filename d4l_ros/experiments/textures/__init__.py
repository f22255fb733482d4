"""The D4L slides' experiments on textures."""
