#include "launch/stop.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/status.h"

static atomic_int caught_signal;
static void note_signal(int number) { caught_signal = number; }

static void catch_signal(int number) {
  sigaction(number, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
}

// libfabric and OpenCL drivers put handlers of their own in place as they start, some only at their
// first kernel. So this is repeated before each step.
static int stop_training(KERF_UNUSED void *context) {
  catch_signal(SIGTERM);
  catch_signal(SIGUSR1);
  return caught_signal;
}

static void catch_all(void) {
  stop_training(NULL);
  catch_signal(SIGINT);
}

static int stop_texts(KERF_UNUSED void *context) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, catch_all);
  return caught_signal;
}

const kerf_stopper kerf_stop_texts_on_signal = {stop_texts},
                   kerf_stop_training_on_signal = {stop_training};
