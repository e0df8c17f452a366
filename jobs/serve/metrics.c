#include "jobs/serve/metrics.h"

#include <math.h>
#include <string.h>

static const double latency_bounds[KERF_LATENCY_CLASSES] = {
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 60, INFINITY};

void kerf_metrics_count(kerf_metrics *metrics, const char *path, int status, double seconds) {
  int at = 0, slot = 0, latency = 0;
  while (seconds > latency_bounds[latency]) latency++;
  pthread_mutex_lock(&metrics->lock);
  while (at < KERF_MOST_PATHS - 1 && metrics->paths[at].path && metrics->paths[at].path != path)
    at++;
  kerf_path_metrics *own = &metrics->paths[at];
  while (slot < KERF_MOST_STATUSES - 1 && own->answers[slot].count &&
         own->answers[slot].status != status)
    slot++;
  own->path = path;
  own->answers[slot].status = status;
  own->answers[slot].count++;
  own->by_latency[latency]++;
  own->seconds += seconds;
  pthread_mutex_unlock(&metrics->lock);
}

static void declare(kerf_text *out, const char *name, const char *type, const char *help) {
  kerf_text_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

// `label` is one such as a="b", or "". The last class has no bound.
static void put_histogram(kerf_text *out, const char *name, const char *label, const double *bounds,
                          const int64_t *counts, int classes, double sum) {
  int64_t count = 0;
  for (int i = 0; i < classes; i++)
    kerf_text_printf(out, "%s_bucket{%s%sle=\"%s\"} %" PRId64 "\n", name, label, *label ? "," : "",
                     i + 1 < classes ? kerf_arena_printf(out->arena, "%g", bounds[i]) : "+Inf",
                     count += counts[i]);
  if (*label) label = kerf_arena_printf(out->arena, "{%s}", label);
  kerf_text_printf(out, "%s_sum%s %.15g\n%s_count%s %" PRId64 "\n", name, label, sum, name, label,
                   count);
}

static void put_requests(kerf_text *out, const kerf_path_metrics *paths) {
  const char *name = "kerf_requests_total";
  declare(out, name, "counter", "Requests that were answered.");
  for (const kerf_path_metrics *p = paths; p < paths + KERF_MOST_PATHS && p->path; p++)
    for (int i = 0; i < KERF_MOST_STATUSES && p->answers[i].count; i++)
      kerf_text_printf(out, "%s{path=\"%s\",status=\"%d\"} %" PRId64 "\n", name, p->path,
                       p->answers[i].status, p->answers[i].count);
  name = "kerf_request_duration_seconds";
  declare(out, name, "histogram", "From a request's headers until its answer is ready.");
  for (const kerf_path_metrics *p = paths; p < paths + KERF_MOST_PATHS && p->path; p++)
    put_histogram(out, name, kerf_arena_printf(out->arena, "path=\"%s\"", p->path), latency_bounds,
                  p->by_latency, KERF_LATENCY_CLASSES, p->seconds);
}

static void put_replicas(kerf_text *out, const kerf_text_runner *replicas) {
  static const struct {
    const char *name, *help;
    size_t field;
    double unit;
  } counters[] = {
      {"kerf_replica_texts_total", "Texts that a replica has computed.",
       offsetof(kerf_totals, texts), 1},
      {"kerf_replica_tokens_total", "Their tokens.", offsetof(kerf_totals, tokens), 1},
      {"kerf_replica_batches_total", "Their batches.", offsetof(kerf_totals, batches), 1},
      {"kerf_replica_busy_seconds_total", "The time that they took.",
       offsetof(kerf_totals, microseconds), 1e-6}};
  for (size_t i = 0; i < KERF_COUNT(counters); i++) {
    declare(out, counters[i].name, "counter", counters[i].help);
    for (int replica = 0; replica < replicas->grouping.count; replica++) {
      kerf_totals totals = kerf_queue_totals(replicas->queue, replica);
      int64_t count = *(const int64_t *)((const char *)&totals + counters[i].field);
      kerf_text_printf(out, "%s{replica=\"%d\"} %.15g\n", counters[i].name, replica,
                       (double)count * counters[i].unit);
    }
  }
}

void kerf_metrics_write(kerf_metrics *metrics, const kerf_text_runner *replicas, int admitted,
                        kerf_text *out) {
  kerf_path_metrics paths[KERF_MOST_PATHS];
  pthread_mutex_lock(&metrics->lock);
  memcpy(paths, metrics->paths, sizeof paths);
  pthread_mutex_unlock(&metrics->lock);
  put_requests(out, paths);
  declare(out, "kerf_queue_waiting_texts", "gauge", "Texts that no replica has taken yet.");
  kerf_text_printf(out, "kerf_queue_waiting_texts %" PRId64 "\n",
                   kerf_queue_length(replicas->queue));
  declare(out, "kerf_queue_admitted_texts", "gauge", "Texts that count against --max-queue.");
  kerf_text_printf(out, "kerf_queue_admitted_texts %d\n", admitted);
  kerf_totals totals = kerf_queue_totals(replicas->queue, KERF_ALL_REPLICAS);
  double sizes[KERF_BATCH_SIZE_CLASSES];
  for (int i = 0; i < KERF_BATCH_SIZE_CLASSES; i++) sizes[i] = 1 << i;
  declare(out, "kerf_batch_texts", "histogram", "The texts in each batch.");
  put_histogram(out, "kerf_batch_texts", "", sizes, totals.batches_by_size, KERF_BATCH_SIZE_CLASSES,
                (double)totals.sequences);
  put_replicas(out, replicas);
}
