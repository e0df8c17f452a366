// Signals that ask a long command to stop in good order.
#ifndef KERF_LAUNCH_STOP_H
#define KERF_LAUNCH_STOP_H

#include "kerf/types.h"

// From the stopper's first call on, SIGTERM and SIGUSR1 no longer end the process. The stopper
// returns the signal that came. That of a text job takes SIGINT too.
extern const kerf_stopper kerf_stop_texts_on_signal, kerf_stop_training_on_signal;

#endif
