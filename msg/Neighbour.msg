# The learner's view of one neighbour.

string name
float32 silent_s      # since its last block; infinite if it was never heard
float32 disagreement  # relative distance between the two regressors; NaN until heard
string problem        # a sentence, or empty
