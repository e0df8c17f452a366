// HTTP, on libmicrohttpd: finds a request's endpoint, checks its key, and gathers its body.
#ifndef KERF_JOBS_SERVE_HTTP_H
#define KERF_JOBS_SERVE_HTTP_H

#include "jobs/serve/deadlines.h"
#include "jobs/serve/service.h"

// Set the first two fields, and leave the rest zero.
typedef struct kerf_http {
  kerf_service *service;
  const char *api_key;  // May be NULL.
  struct MHD_Daemon *daemon;
  atomic_bool is_draining, is_refusing;
  atomic_int active;             // Requests, from their headers to the end of their answers.
  atomic_size_t buffered_bytes;  // Of their bodies.
  kerf_deadlines deadlines;      // The caller enforces them from time to time.
} kerf_http;

// The socket stays the caller's. After success, kerf_http_stop must follow.
KERF_MUST_USE kerf_status kerf_http_start(kerf_http *http, int listening_socket);
// Fails /health at once. After `drain` seconds it takes no more connections, and answers the
// requests that have begun. A client that stalls is given its timeout.
void kerf_http_stop(kerf_http *http, int listening_socket, double drain);

#endif
