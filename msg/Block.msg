# A slice of one robot's state, usable alone. Its numbers are scale * values.

uint8 DICTIONARY=0
uint8 REGRESSOR=1
uint8 DICTIONARY_MULTIPLIER=2
uint8 REGRESSOR_MULTIPLIER=3
uint8 SUMMARY=4  # of the ground that the team has met

uint8 version     # of the meaning of the fields below
uint32 signature  # identifies the model's shape and site
string sender
string recipient
uint8 kind        # one of the constants above
uint8 index       # which slice of that kind
uint32 step       # the learning steps behind these values
float32 scale
int8[] values
