// What the server has done, in Prometheus's text format.
#ifndef KERF_JOBS_SERVE_METRICS_H
#define KERF_JOBS_SERVE_METRICS_H

#include "jobs/replicas/replicas.h"

enum { KERF_MOST_PATHS = 24, KERF_MOST_STATUSES = 16, KERF_LATENCY_CLASSES = 15 };

typedef struct kerf_path_metrics {
  const char *path;
  struct {
    int status;
    int64_t count;
  } answers[KERF_MOST_STATUSES];
  int64_t by_latency[KERF_LATENCY_CLASSES];
  double seconds;
} kerf_path_metrics;

// Any thread may use it, once `lock` is set up.
typedef struct kerf_metrics {
  pthread_mutex_t lock;
  kerf_path_metrics paths[KERF_MOST_PATHS];
} kerf_metrics;

// `path` is one of the server's own few, and lasts for ever.
void kerf_metrics_count(kerf_metrics *metrics, const char *path, int status, double seconds);
// Under the caller's guard.
void kerf_metrics_write(kerf_metrics *metrics, const kerf_text_runner *replicas, int admitted,
                        kerf_text *out);

#endif
