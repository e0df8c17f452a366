// The declarations of this header as they were released. Never change them.
#ifndef KERF_KERF_H
#define KERF_KERF_H
#include "kerf/types.h"
#ifdef __cplusplus
extern "C" {
#endif
typedef struct kerf_session kerf_session;
typedef struct kerf_module kerf_module;
typedef struct kerf_runner kerf_runner;
const char *kerf_version(void);
typedef enum kerf_session_flag { KERF_BIND_CALLER = 1 << 0 } kerf_session_flag;
typedef struct kerf_session_options {
  size_t size;
  unsigned flags;
  int threads;
  const char *transport;
  double timeout_seconds;
  kerf_notifier notifier;
  const char *device;
} kerf_session_options;
kerf_status kerf_session_create(const kerf_session_options *options, kerf_session **out);
void kerf_session_destroy(kerf_session *session);
int kerf_session_rank(const kerf_session *session);
int kerf_session_size(const kerf_session *session);
kerf_status kerf_session_agree(kerf_session *session, kerf_status status);
kerf_status kerf_session_check(kerf_session *session);
kerf_status kerf_session_all_gather(kerf_session *session, const void *mine, void *all,
                                    size_t bytes);
kerf_status kerf_module_load(kerf_session *session, const char *path, kerf_module **out);
void kerf_module_destroy(kerf_module *module);
typedef enum kerf_runner_flag {
  KERF_REFERENCE = 1 << 0,
  KERF_TRACE = 1 << 1,
  KERF_MAKE_UP_VALUES = 1 << 2,
  KERF_SHARD_STATE = 1 << 3
} kerf_runner_flag;
typedef struct kerf_runner_options {
  size_t size;
  unsigned flags;
  int max_executables;
  const char *function;
  const char *mesh;
  const char *config;
  const char *dump_ir;
  size_t memory_limit;
  double check_tolerance;
  const char *goal;
  const char *cluster;
  const char *precision;
} kerf_runner_options;
kerf_status kerf_runner_create(kerf_module *module, const kerf_runner_options *options,
                               kerf_runner **out);
void kerf_runner_destroy(kerf_runner *runner);
kerf_status kerf_runner_load_weights(kerf_runner *runner, const char *path, const char *name);
kerf_status kerf_runner_set_weight(kerf_runner *runner, const char *name,
                                   const kerf_tensor *tensor);
kerf_status kerf_runner_set_input(kerf_runner *runner, const char *name, const kerf_tensor *tensor);
kerf_status kerf_runner_compile(kerf_runner *runner);
kerf_status kerf_runner_run(kerf_runner *runner);
int kerf_runner_result_count(const kerf_runner *runner);
const kerf_tensor *kerf_runner_result(const kerf_runner *runner, int index);
kerf_status kerf_runner_set_result(kerf_runner *runner, int index, const kerf_tensor *tensor);
kerf_status kerf_runner_read_variables(kerf_runner *runner,
                                       void (*visit)(void *context, const char *name,
                                                     const kerf_tensor *value),
                                       void *context);
#ifdef __cplusplus
}
#endif
#endif
