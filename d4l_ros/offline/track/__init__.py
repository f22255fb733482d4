"""`d4l track`: one module for each kind of input, each with `track(…, results)`."""
