"""A skid-steer world with a camera. It is drawn and driven without `sensing`, so that each checks the other."""
