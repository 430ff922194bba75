"""The matrices in the flat vector of weights, by their row in the layout table."""

# These three are stored as logits, and reach the kernels as numbers between 0 and 1.
RATE = 0  # how far each latent coordinate moves towards its goal in one step
PROCESS_NOISE = 1  # the square root of Q's diagonal
OBSERVATION_NOISE = 2  # the square root of R's diagonal

TRANSITION_IN = 3
TRANSITION_OUT = 4

ENCODER_IN = 5
ENCODER_BIAS = 6
ENCODER_MIDDLE = 7
ENCODER_OUT = 8
ENCODER_DIRECT = 9  # the linear path from the controls

RECOGNITION_IN = 10
RECOGNITION_LOOP = 11
RECOGNITION_OUT = 12
