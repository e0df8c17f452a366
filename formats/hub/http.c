#include "formats/hub/http.h"

#include <assert.h>
#include <ctype.h>
#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/library.h"
#include "base/text.h"

enum { MAX_REDIRECTS = 10 };

#define CURL_FUNCTIONS(F)                                    \
  F(CURL *, curl_easy_init, , (void))                        \
  F(void, curl_easy_cleanup, , (CURL *))                     \
  F(void, curl_easy_reset, , (CURL *))                       \
  F(CURLcode, curl_easy_perform, , (CURL *))                 \
  F(const char *, curl_easy_strerror, , (CURLcode))          \
  F(CURLcode, curl_easy_setopt, , (CURL *, CURLoption, ...)) \
  F(CURLcode, curl_easy_getinfo, , (CURL *, CURLINFO, ...))

#undef curl_easy_setopt
#undef curl_easy_getinfo

typedef struct client {
  struct {
    CURL_FUNCTIONS(KERF_FUNCTION_POINTER)
  } api;
  CURL *curl;
  char error[CURL_ERROR_SIZE];
} client;

#define SET(c, option, value) (c)->api.curl_easy_setopt((c)->curl, CURLOPT_##option, value)

typedef struct exchange {
  const kerf_http_client *http;
  kerf_http_sink sink;
  void *context;
  kerf_http_reply *reply;
  bool has_linked_etag, has_linked_size;
  double last_heard;
  bool stalled;
} exchange;

static kerf_status open_client(kerf_http_client *http, kerf_arena *arena) {
  static const char *const files[] = {"libcurl.so.4", "libcurl-gnutls.so.4", NULL};
  static const char *const symbols[] = {CURL_FUNCTIONS(KERF_FUNCTION_SYMBOL) NULL};
  client *c = KERF_NEW(arena, client, 1);
  KERF_TRY(kerf_library_open("libcurl", files, symbols, &c->api));
  c->curl = c->api.curl_easy_init();
  if (!c->curl) return kerf_out_of_memory();
  http->handle = c;
  return NULL;
}

void kerf_http_close(kerf_http_client *http) {
  const client *c = http->handle;
  if (c) c->api.curl_easy_cleanup(c->curl);
  http->handle = NULL;
}

// If `line` is that header, copies its value without quotes or the mark of a weak ETag.
static bool take_header(const char *line, const char *name, char value[KERF_HEADER_SIZE]) {
  if (strncasecmp(line, name, strlen(name)) != 0) return false;
  line += strlen(name);
  line += strspn(line, " \t");
  if (strncmp(line, "W/", 2) == 0) line += 2;
  line += *line == '"';
  (void)snprintf(value, KERF_HEADER_SIZE, "%.*s", (int)strcspn(line, "\"\r\n"), line);
  return true;
}

// A large file is elsewhere, and the hub describes it in the X-Linked headers of its redirect.
static size_t on_header(const char *bytes, size_t size, size_t count, void *context) {
  exchange *e = context;
  kerf_http_reply *reply = e->reply;
  char line[2 * KERF_HEADER_SIZE], number[KERF_HEADER_SIZE];
  (void)snprintf(line, sizeof line, "%.*s", (int)(size * count), bytes);
  e->last_heard = kerf_now();
  if (strncmp(line, "HTTP/", 5) == 0) reply->status = strtol(line + strcspn(line, " "), NULL, 10);
  if (!*reply->commit) take_header(line, "x-repo-commit:", reply->commit);
  take_header(line, "x-error-code:", reply->error_code);
  e->has_linked_etag |= take_header(line, "x-linked-etag:", reply->etag);
  if (!e->has_linked_etag) take_header(line, "etag:", reply->etag);
  bool is_linked = take_header(line, "x-linked-size:", number);
  if (is_linked ||
      (!e->has_linked_size && reply->status == 200 && take_header(line, "content-length:", number)))
    reply->size = strtoll(number, NULL, 10);
  e->has_linked_size |= is_linked;
  return size * count;
}

static size_t on_body(const char *bytes, size_t size, size_t count, void *context) {
  exchange *e = context;
  long status = e->reply->status;
  if (status != 200 && status != 206) return size * count;
  e->last_heard = kerf_now();
  return e->sink(e->context, status, bytes, size * count) ? size * count : 0;
}

static int on_tick(void *context, __attribute__((unused)) curl_off_t to_get,
                   __attribute__((unused)) curl_off_t got,
                   __attribute__((unused)) curl_off_t to_put,
                   __attribute__((unused)) curl_off_t put) {
  exchange *e = context;
  return e->stalled = kerf_now() - e->last_heard > e->http->timeout;
}

static bool is_at_hub(const kerf_http_client *http, const char *url) {
  const char *host = strstr(http->endpoint, "://") + 3;
  size_t length = host - http->endpoint + strcspn(host, "/");
  return strncasecmp(url, http->endpoint, length) == 0 && url[length] == '/';
}

static void trust_given_certificates(const client *c) {
  static const char *const names[] = {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"};
  for (size_t i = 0; i < KERF_COUNT(names); i++) {
    const char *path = getenv(names[i]);
    if (path && *path) SET(c, CAINFO, path);
  }
}

static kerf_status exchange_once(exchange *e, kerf_arena *arena, const char *url, int64_t offset) {
  client *c = e->http->handle;
  c->api.curl_easy_reset(c->curl);
  SET(c, URL, url);
  SET(c, USERAGENT, "kerf/" KERF_VERSION);
  SET(c, NOSIGNAL, 1L);
  SET(c, NOBODY, (long)!e->sink);
  SET(c, SUPPRESS_CONNECT_HEADERS, 1L);
  SET(c, ERRORBUFFER, c->error);
  SET(c, HEADERFUNCTION, on_header);
  SET(c, HEADERDATA, e);
  SET(c, WRITEFUNCTION, on_body);
  SET(c, WRITEDATA, e);
  SET(c, NOPROGRESS, 0L);
  SET(c, XFERINFOFUNCTION, on_tick);
  SET(c, XFERINFODATA, e);
  trust_given_certificates(c);
  if (offset) SET(c, RANGE, kerf_arena_printf(arena, "%" PRId64 "-", offset));
  struct curl_slist authorization = {0};
  if (e->http->token && is_at_hub(e->http, url)) {
    authorization.data = kerf_arena_printf(arena, "Authorization: Bearer %s", e->http->token);
    SET(c, HTTPHEADER, &authorization);
  }
  *c->error = 0;
  e->last_heard = kerf_now();
  CURLcode code = c->api.curl_easy_perform(c->curl);
  SET(c, HTTPHEADER, NULL);
  SET(c, NOPROGRESS, 1L);
  if (code == CURLE_OK) return NULL;
  if (e->stalled) return KERF_ERROR(KERF_SYSTEM, "the hub was silent for %g s", e->http->timeout);
  return KERF_ERROR(KERF_SYSTEM, "the connection to the hub failed: %s",
                    *c->error ? c->error : c->api.curl_easy_strerror(code));
}

// Redirects are followed here, so that the token's rule does not depend on libcurl's version.
kerf_status kerf_http_request(kerf_http_client *http, kerf_arena *arena, const char *url,
                              int64_t offset, kerf_http_sink sink, void *context,
                              kerf_http_reply *out) {
  *out = (kerf_http_reply){.size = -1};
  http->retry_after = 0;
  if (!http->handle) KERF_TRY(open_client(http, arena));
  const client *c = http->handle;
  assert(c);
  exchange e = {http, sink, context, out};
  for (int hop = 0; hop <= MAX_REDIRECTS; hop++) {
    KERF_TRY(exchange_once(&e, arena, url, offset));
    const char *next = NULL;
    c->api.curl_easy_getinfo(c->curl, CURLINFO_REDIRECT_URL, &next);
    curl_off_t wait = 0;
    c->api.curl_easy_getinfo(c->curl, CURLINFO_RETRY_AFTER, &wait);
    http->retry_after = (double)wait;
    if (!next) return NULL;
    if (!sink && e.has_linked_etag) {
      out->status = 200;
      return NULL;
    }
    bool is_secure = strncasecmp(url, "https://", 8) == 0;
    if (strncasecmp(next, "https://", 8) != 0 &&
        (is_secure || strncasecmp(next, "http://", 7) != 0))
      return KERF_ERROR(KERF_INVALID, "the hub redirects to an address that is not HTTPS");
    url = kerf_arena_printf(arena, "%s", next);
  }
  return KERF_ERROR(KERF_INVALID, "the hub redirects more than %d times", MAX_REDIRECTS);
}

const char *kerf_url_escape(kerf_arena *arena, const char *text, const char *kept) {
  kerf_text out = {.arena = arena};
  kerf_text_append(&out, "", 0);
  for (; *text; text++) {
    uint8_t byte = (uint8_t)*text;
    bool is_plain = byte < 0x80 && (isalnum(byte) || strchr("-._~", byte) || strchr(kept, byte));
    kerf_text_printf(&out, is_plain ? "%c" : "%%%02X", byte);
  }
  return out.data;
}
