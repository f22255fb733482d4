"""A skid-steer world with a camera. Its geometry shares no code with `perception`, so that each checks the other."""
