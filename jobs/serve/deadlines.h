// The connections that wait for a request's headers. The HTTP library drops only silent clients,
// so one that sends a byte now and then could hold its connection for ever.
#ifndef KERF_JOBS_SERVE_DEADLINES_H
#define KERF_JOBS_SERVE_DEADLINES_H

#include <pthread.h>

enum { KERF_MAX_CONNECTIONS = 1024 };

typedef struct kerf_deadline {
  int socket;
  double due;
} kerf_deadline;

// Initialise `lock`, and leave the rest zero. Any thread may call these.
typedef struct kerf_deadlines {
  pthread_mutex_t lock;
  int count;
  kerf_deadline at[KERF_MAX_CONNECTIONS];
} kerf_deadlines;

// The socket's deadline must be cleared before it is closed.
void kerf_deadlines_set(kerf_deadlines *deadlines, int socket, double seconds);
// Does nothing if the socket is not there.
void kerf_deadlines_clear(kerf_deadlines *deadlines, int socket);
// Shuts down the sockets whose time is up.
void kerf_deadlines_enforce(kerf_deadlines *deadlines);

#endif
