#include "jobs/text/source.h"

#include <string.h>

#include "base/map.h"

static kerf_status count_records(kerf_source *source) {
  for (source->total = 0;; source->total++) {
    kerf_string text;
    KERF_TRY(kerf_records_next(source->records, &text));
    if (!text.bytes) return NULL;
  }
}

kerf_status kerf_source_open(kerf_records_options options, kerf_source *out) {
  *out = (kerf_source){.total = -1};
  options.cancelled = &out->cancelled;
  KERF_TRY(kerf_records_open(&options, &out->records));
  if (!kerf_records_can_repeat(out->records)) return NULL;
  KERF_TRY(count_records(out));
  kerf_source_close(out);
  options.notifier = (kerf_notifier){0};  // It has heard all there is to say.
  return kerf_records_open(&options, &out->records);
}

void kerf_source_close(kerf_source *source) {
  kerf_records_close(source->records);
  source->records = NULL;
}

static kerf_string string_of(const char *text) {
  return (kerf_string){text, text ? strlen(text) : 0};
}

kerf_status kerf_source_next(kerf_source *source, kerf_string *text, kerf_string *pair) {
  *text = *pair = (kerf_string){0};
  if (source->records) {
    KERF_TRY(kerf_records_next(source->records, text));
  } else if (source->count < source->total) {
    *text = string_of(source->texts[source->count]);
    if (source->pairs) *pair = string_of(source->pairs[source->count]);
  }
  if (!text->bytes && source->count < source->total)
    return KERF_ERROR(KERF_INVALID, "the input shrank while it was being read");
  if (!text->bytes) return NULL;
  source->count++;
  source->hash = kerf_hash(source->hash, text->bytes, text->length);
  return NULL;
}
