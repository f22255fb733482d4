"""What starts with which parameters, and the demo."""
