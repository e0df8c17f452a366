// The results of a step that are not state. Only rank 0 has their values.
#ifndef KERF_JOBS_TRAIN_METRICS_H
#define KERF_JOBS_TRAIN_METRICS_H

#include "formats/json_values.h"
#include "jobs/train/scope.h"

typedef struct kerf_metric {
  int result;
  const char *name;  // "accuracy" for JAX's "result.1.accuracy"; else "result7".
} kerf_metric;

typedef struct kerf_metrics {
  const kerf_runner *runner;
  KERF_ARRAY(kerf_metric) all;
  int loss;  // Its result, or -1.
} kerf_metrics;

// After the state is bound. `loss` is --loss, or NULL.
KERF_MUST_USE kerf_status kerf_find_metrics(kerf_train_scope *scope, const char *loss,
                                            kerf_metrics *out);

// These are of the last run.
double kerf_metrics_loss(const kerf_metrics *metrics);  // There must be one.
// Adds "loss" and "metrics" to `object`. Large tensors are left out.
void kerf_metrics_add_to(const kerf_metrics *metrics, json_t *object);

#endif
