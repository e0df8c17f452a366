#include "jobs/serve/socket.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

// Returns the errno if it fails.
static int listen_at(const struct addrinfo *address, kerf_listener *out) {
  out->descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (out->descriptor >= 0 &&
      setsockopt(out->descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
      bind(out->descriptor, address->ai_addr, address->ai_addrlen) == 0 &&
      listen(out->descriptor, SOMAXCONN) == 0)
    return 0;
  int error = errno;
  kerf_listener_close(out);
  return error;
}

static kerf_status describe(kerf_arena *arena, kerf_listener *listener) {
  struct sockaddr_storage address = {0};
  socklen_t size = sizeof address;
  char host[NI_MAXHOST], port[NI_MAXSERV];
  if (getsockname(listener->descriptor, (struct sockaddr *)&address, &size) != 0 ||
      getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return KERF_ERROR(KERF_SYSTEM, "cannot tell the server's own address");
  listener->port = (int)strtol(port, NULL, 10);
  listener->is_loopback = strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0;
  listener->url = address.ss_family == AF_INET6
                      ? kerf_arena_printf(arena, "http://[%s]:%s", host, port)
                      : kerf_arena_printf(arena, "http://%s:%s", host, port);
  return NULL;
}

kerf_status kerf_listen(kerf_arena *arena, const char *host, int port, kerf_listener *out) {
  *out = (kerf_listener){.descriptor = -1};
  struct addrinfo *found, hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  int error = getaddrinfo(host, kerf_arena_printf(arena, "%d", port), &hints, &found);
  if (error)
    return KERF_ERROR(KERF_INVALID, "cannot listen on '%s': %s", host, gai_strerror(error));
  for (const struct addrinfo *a = found; a && out->descriptor < 0 && error != EADDRINUSE;
       a = a->ai_next)
    error = listen_at(a, out);
  freeaddrinfo(found);
  if (!error) return describe(arena, out);
  return KERF_ERROR(KERF_INVALID, "cannot listen on %s, port %d: %s", host, port, strerror(error));
}

void kerf_listener_close(kerf_listener *listener) {
  if (listener->descriptor >= 0) close(listener->descriptor);
  listener->descriptor = -1;
}

void kerf_linger(int socket, double seconds) {
  char dropped[16384];
  shutdown(socket, SHUT_WR);
  double end = kerf_now() + seconds, left;
  while ((left = end - kerf_now()) > 0) {
    if (poll(&(struct pollfd){socket, POLLIN}, 1, (int)(left * 1e3) + 1) <= 0) continue;
    ssize_t got = recv(socket, dropped, sizeof dropped, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN)) return;
  }
}
