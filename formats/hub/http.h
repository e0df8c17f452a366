// Requests to the hub, through a libcurl that is opened by the first of them.
#ifndef KERF_FORMATS_HUB_HTTP_H
#define KERF_FORMATS_HUB_HTTP_H

#include "base/arena.h"

// Set the first three, and close it after use.
typedef struct kerf_http_client {
  const char *endpoint;
  const char *token;   // May be NULL. Only the endpoint's own scheme, host and port ever get it.
  double timeout;      // Seconds of silence.
  double retry_after;  // Seconds for which the last reply asked to be left alone, or 0.
  void *handle;
} kerf_http_client;

enum { KERF_HEADER_SIZE = 160 };

// The headers come from any of the redirects too. What none had is empty, or -1.
typedef struct kerf_http_reply {
  long status;
  char etag[KERF_HEADER_SIZE], commit[KERF_HEADER_SIZE], error_code[KERF_HEADER_SIZE];
  int64_t size;
} kerf_http_reply;

// Takes the body of a 200 or a 206, and returns false to stop. It must not use an arena.
typedef bool (*kerf_http_sink)(void *context, long status, const char *bytes, size_t count);

// Any status is a reply. A connection that fails, stalls or is stopped by the sink is KERF_SYSTEM.
// Without a sink the request is HEAD; with one it is GET, of the bytes from `offset` on.
KERF_MUST_USE kerf_status kerf_http_request(kerf_http_client *http, kerf_arena *arena,
                                            const char *url, int64_t offset, kerf_http_sink sink,
                                            void *context, kerf_http_reply *out);
void kerf_http_close(kerf_http_client *http);

// Escapes all but letters, digits, "-._~" and the characters of `kept`.
const char *kerf_url_escape(kerf_arena *arena, const char *text, const char *kept);

#endif
