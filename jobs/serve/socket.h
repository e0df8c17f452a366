// The server's sockets, where the HTTP library leaves them to it.
#ifndef KERF_JOBS_SERVE_SOCKET_H
#define KERF_JOBS_SERVE_SOCKET_H

#include "base/arena.h"

typedef struct kerf_listener {
  int descriptor;  // -1 when closed.
  int port;
  const char *url;
  bool is_loopback;
} kerf_listener;

// Port 0 takes any that is free. Clients that come before the server is ready wait for it.
KERF_MUST_USE kerf_status kerf_listen(kerf_arena *arena, const char *host, int port,
                                      kerf_listener *out);
void kerf_listener_close(kerf_listener *listener);

// Reads and drops what the client is still sending, for at most `seconds`. Closing a socket with
// unread input resets it, and the client may then never see the answer.
void kerf_linger(int socket, double seconds);

#endif
