"""Two robots patrol a generated site by their masks, under a model of Nav2."""
