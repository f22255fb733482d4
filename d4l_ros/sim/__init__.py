"""A skid-steer world with a camera. It is drawn and driven without `perception`, so that each checks the other."""
