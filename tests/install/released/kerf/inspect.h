// The declarations of this header as they were released. Never change them.
#ifndef KERF_INSPECT_H
#define KERF_INSPECT_H
#include "kerf/kerf.h"
#ifdef __cplusplus
extern "C" {
#endif
typedef struct kerf_mesh_info {
  int axis_count;
  const char *const *names;
  const int *sizes;
} kerf_mesh_info;
typedef struct kerf_tensor_info {
  const char *name;
  kerf_type type;
  const char *const *const *shard;
  bool is_optional, is_mutable;
  int rank_count;
  const int *ranks;
} kerf_tensor_info;
typedef struct kerf_function_info {
  const char *name;
  bool is_public;
  bool is_test;
  int argument_count, result_count;
  const kerf_tensor_info *const *arguments, *const *results;
} kerf_function_info;
typedef struct kerf_op_info {
  const char *name;
  const char *location;
  int64_t count;
  int64_t bytes;
  bool is_on_host;
} kerf_op_info;
typedef struct kerf_module_info {
  const kerf_mesh_info *mesh;
  int function_count, variable_count, unsupported_count;
  const kerf_function_info *const *functions;
  const kerf_tensor_info *const *variables;
  const kerf_op_info *const *unsupported;
} kerf_module_info;
const kerf_module_info *kerf_module_describe(const kerf_module *module);
const kerf_function_info *kerf_runner_function(const kerf_runner *runner);
kerf_status kerf_runner_create_at(kerf_module *module, int index,
                                  const kerf_runner_options *options, kerf_runner **out);
typedef struct kerf_device_plan {
  int rank;
  const char *name;
  size_t weight_bytes, peak_bytes;
  double flops;
  uint64_t sent_bytes;
  size_t memory_limit;
  const int *coordinates;
} kerf_device_plan;
typedef struct kerf_layer_plan {
  const char *name;
  int rank_count;
  const int *ranks;
  double weight_bytes;
  double compute_seconds, wait_seconds;
  int64_t collectives;
} kerf_layer_plan;
typedef struct kerf_cause_info {
  const kerf_op_info *collective;
  const char *scope;
  const char *why;
} kerf_cause_info;
typedef struct kerf_span_plan {
  int device;
  const char *layer;
  bool is_wait;
  double start, end;
} kerf_span_plan;
typedef struct kerf_plan_info {
  const kerf_mesh_info *mesh;
  double predicted_seconds;
  int device_count, variable_count, collective_count, fallback_count;
  const kerf_device_plan *const *devices;
  const kerf_tensor_info *const *variables;
  const kerf_op_info *const *collectives;
  const kerf_op_info *const *fallbacks;
  int rank_count, host_count, microbatches;
  bool is_searched;
  double period_seconds;
  const char *figures;
  const char *config;
  int layer_count, cause_count, span_count;
  const kerf_layer_plan *const *layers;
  const kerf_cause_info *const *causes;
  const kerf_span_plan *const *spans;
} kerf_plan_info;
kerf_status kerf_runner_plan(kerf_runner *runner, int ranks, const kerf_plan_info **out);
kerf_status kerf_session_survey(kerf_session *session);
typedef struct kerf_measured_cluster {
  const char *path, *text;
} kerf_measured_cluster;
kerf_status kerf_session_measure(kerf_session *session, const char *path,
                                 const kerf_measured_cluster **out);
typedef struct kerf_device_info {
  const char *backend;
  const char *model, *driver;
  const char *bus_id;
  uint64_t memory_bytes;
  bool computes;
} kerf_device_info;
typedef struct kerf_rank_info {
  const char *host;
  const char *isa;
  int threads;
  const char *cpus;
  int device_count;
  const char *const *devices;
  const kerf_device_info *const *device_infos;
} kerf_rank_info;
const kerf_rank_info *kerf_session_rank_info(const kerf_session *session, int rank);
const char *kerf_session_transport(const kerf_session *session);
const char *kerf_session_provider(const kerf_session *session);
typedef struct kerf_usage {
  double compute_seconds, wait_seconds;
  double compile_seconds;
  double flops;
  uint64_t sent_bytes;
  uint64_t prepared_bytes;
  uint64_t weight_bytes, activation_bytes;
  uint64_t max_rss_bytes;
  int64_t compiles, checks;
  uint64_t gpu_launches, uploaded_bytes, downloaded_bytes;
} kerf_usage;
kerf_status kerf_runner_usage(kerf_runner *runner, const kerf_usage *const **out);
typedef struct kerf_event {
  const char *name;
  const char *scope;
  int line;
  int rank, device;
  bool in_flight;
  double start, end;
  double flops;
} kerf_event;
kerf_status kerf_runner_take_trace(kerf_runner *runner,
                                   void (*visit)(void *context, const kerf_event *event),
                                   void *context);
double kerf_session_peak_flops(kerf_session *session);
typedef struct kerf_link_timing {
  size_t bytes;
  double seconds;
  double mpi_seconds;
} kerf_link_timing;
kerf_status kerf_session_time_all_reduce(kerf_session *session,
                                         void (*visit)(void *context, const kerf_link_timing *row),
                                         void *context);
#ifdef __cplusplus
}
#endif
#endif
