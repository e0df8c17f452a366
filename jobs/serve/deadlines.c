#include "jobs/serve/deadlines.h"

#include <sys/socket.h>

#include "base/clock.h"

void kerf_deadlines_set(kerf_deadlines *deadlines, int socket, double seconds) {
  pthread_mutex_lock(&deadlines->lock);
  if (deadlines->count < KERF_MAX_CONNECTIONS)
    deadlines->at[deadlines->count++] = (kerf_deadline){socket, kerf_now() + seconds};
  pthread_mutex_unlock(&deadlines->lock);
}

void kerf_deadlines_clear(kerf_deadlines *deadlines, int socket) {
  pthread_mutex_lock(&deadlines->lock);
  for (int i = deadlines->count - 1; i >= 0; i--)
    if (deadlines->at[i].socket == socket) deadlines->at[i] = deadlines->at[--deadlines->count];
  pthread_mutex_unlock(&deadlines->lock);
}

void kerf_deadlines_enforce(kerf_deadlines *deadlines) {
  double now = kerf_now();
  pthread_mutex_lock(&deadlines->lock);
  for (int i = 0; i < deadlines->count; i++)
    if (now > deadlines->at[i].due) shutdown(deadlines->at[i].socket, SHUT_RDWR);
  pthread_mutex_unlock(&deadlines->lock);
}
