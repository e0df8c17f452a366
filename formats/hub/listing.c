// The hub's list of the files that a commit has.
#include <string.h>

#include "formats/hub/repository.h"
#include "formats/json.h"

enum { MOST_BYTES = 4 << 20 };

typedef struct body {
  char *bytes;
  size_t size;
} body;

static bool take_bytes(void *context, KERF_UNUSED long status, const char *bytes, size_t count) {
  body *b = context;
  if (count > MOST_BYTES - b->size) return false;
  memcpy(b->bytes + b->size, bytes, count);
  b->size += count;
  return true;
}

static kerf_status read_names(void *context, json_t *root) {
  kerf_repository *self = context;
  const json_t *files = json_object_get(root, "siblings");
  for (size_t i = 0; i < json_array_size(files); i++) {
    const char *name = kerf_json_get_text(json_array_get(files, i), "rfilename", "");
    kerf_map_put(&self->listing, self->arena, kerf_arena_printf(self->arena, "%s", name),
                 strlen(name), self);
  }
  return NULL;
}

static kerf_status ask_for_listing(kerf_arena *scratch, kerf_repository *self) {
  const char *url = kerf_arena_printf(scratch, "%s/api/models/%s/revision/%s", self->http.endpoint,
                                      self->id, self->commit);
  body got = {KERF_NEW(scratch, char, MOST_BYTES)};
  kerf_http_reply reply;
  KERF_TRY(kerf_http_request(&self->http, self->arena, url, 0, take_bytes, &got, &reply));
  return kerf_json_read_header(url, got.bytes, got.size, read_names, self);
}

static kerf_status ask_guarded(kerf_repository *self) {
  KERF_RETURN_GUARDED(scratch, ask_for_listing(scratch, self));
}

kerf_listed kerf_find_in_listing(kerf_repository *self, const char *file) {
  if (!self->has_asked_for_listing) {
    kerf_status status = ask_guarded(self);
    if (status) self->listing = (kerf_map){0};
    kerf_status_free(status);
  }
  self->has_asked_for_listing = true;
  if (self->listing.count == 0) return KERF_NO_LISTING;
  return kerf_map_get(&self->listing, file, strlen(file)) ? KERF_LISTED : KERF_NOT_LISTED;
}
