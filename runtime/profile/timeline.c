#include "runtime/profile/timeline.h"

#include <stdio.h>
#include <string.h>

#include "formats/file.h"
#include "formats/json_values.h"
#include "runtime/runner/runner.h"

enum { LONGEST_EVENT = 4096, TIME_DIGITS = 14 };

typedef struct timeline {
  kerf_replacement file;
  bool is_open, lost_events;
  json_int_t count;
} timeline;

static void put(timeline *t, const char *text) {
  kerf_replacement_write(&t->file, text, strlen(text));
}

static void put_event(timeline *t, json_t *event) {
  char text[LONGEST_EVENT];
  size_t size =
      json_dumpb(event, text, sizeof text, JSON_COMPACT | JSON_REAL_PRECISION(TIME_DIGITS));
  json_decref(event);
  t->lost_events |= size == 0 || size > sizeof text;
  if (t->lost_events) return;
  put(t, t->count++ ? ",\n" : "\n");
  kerf_replacement_write(&t->file, text, size);
}

static json_t *make_event(const kerf_event *event, const char *phase, double seconds) {
  return json_pack("{so, ss, ss, sf, si, si, s{so, si, sf}}", "name", kerf_json_text(event->name),
                   "cat", event->in_flight ? "collective" : "launch", "ph", phase, "ts",
                   seconds * 1e6, "pid", event->rank, "tid", event->device, "args", "scope",
                   kerf_json_text(event->scope), "line", event->line, "flops", event->flops);
}

// Spans of one thread must nest. A collective in flight does not, so it is an asynchronous pair.
static void add_event(void *context, const kerf_event *event) {
  timeline *t = context;
  json_t *first = make_event(event, event->in_flight ? "b" : "X", event->start);
  if (!event->in_flight) {
    json_object_set_new(first, "dur", json_real((event->end - event->start) * 1e6));
    put_event(t, first);
    return;
  }
  json_t *last = make_event(event, "e", event->end);
  json_object_set_new(first, "id", json_integer(t->count));
  json_object_set_new(last, "id", json_integer(t->count));
  put_event(t, first);
  put_event(t, last);
}

static kerf_status start(timeline *t, const kerf_session *session, const char *path) {
  KERF_TRY(kerf_replacement_start(path, &t->file));
  t->is_open = true;
  put(t, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
  for (int rank = 0; rank < kerf_session_size(session); rank++) {
    char name[128];
    (void)snprintf(name, sizeof name, "rank %d on %s", rank,
                   kerf_session_rank_info(session, rank)->host);
    put_event(t, json_pack("{ss, ss, si, s{so}}", "name", "process_name", "ph", "M", "pid", rank,
                           "args", "name", kerf_json_text(name)));
  }
  return NULL;
}

kerf_status kerf_write_timeline(kerf_runner *runner, const char *path) {
  kerf_session *session = runner->session;
  timeline t = {0};
  kerf_status status =
      kerf_session_agree(session, kerf_runner_leads(runner) ? start(&t, session, path) : NULL);
  if (!status) status = kerf_runner_take_trace(runner, add_event, &t);
  if (t.is_open) {
    put(&t, "\n]}\n");
    if (!status && t.lost_events) status = kerf_out_of_memory();
    status = kerf_replacement_finish(&t.file, status);
  }
  return kerf_session_agree(session, status);
}
