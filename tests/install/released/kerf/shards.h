// The declarations of this header as they were released. Never change them.
#ifndef KERF_SHARDS_H
#define KERF_SHARDS_H
#include "kerf/kerf.h"
#ifdef __cplusplus
extern "C" {
#endif
typedef struct kerf_shard_info {
  kerf_box box;
  int replica, replica_count;
} kerf_shard_info;
typedef struct kerf_layout_info {
  const char *name;
  kerf_type type;
  int shard_count;
  const kerf_shard_info *const *shards;
  const char *given_as;
  bool has_value;
} kerf_layout_info;
kerf_status kerf_runner_find_argument(const kerf_runner *runner, const char *name, int *out);
kerf_status kerf_runner_shard_input(kerf_runner *runner, const char *name, const kerf_type *type,
                                    const char *split);
kerf_status kerf_runner_shard_result(kerf_runner *runner, int index, const char *split);
const kerf_layout_info *kerf_runner_input_layout(const kerf_runner *runner, const char *name);
const kerf_layout_info *kerf_runner_result_layout(const kerf_runner *runner, int index);
kerf_status kerf_runner_set_input_shard(kerf_runner *runner, const char *name, int shard,
                                        const kerf_tensor *tensor);
kerf_status kerf_runner_set_result_shard(kerf_runner *runner, int index, int shard,
                                         const kerf_tensor *tensor);
const kerf_tensor *kerf_runner_result_shard(const kerf_runner *runner, int index, int shard);
kerf_status kerf_runner_bind_state(kerf_runner *runner, const char *name, int index);
kerf_status kerf_runner_match_state(const kerf_runner *runner, const char *const *names, int count,
                                    int *results);
typedef kerf_status (*kerf_box_reader)(void *context, const kerf_box *box, void *out);
kerf_status kerf_runner_set_weight_reader(kerf_runner *runner, const char *name,
                                          const kerf_type *type, kerf_box_reader read,
                                          void *context);
kerf_status kerf_runner_gather_state(kerf_runner *runner, int state, void *out);
int kerf_runner_state_count(const kerf_runner *runner);
const kerf_layout_info *kerf_runner_state_layout(const kerf_runner *runner, int state);
kerf_status kerf_runner_read_state_shard(kerf_runner *runner, int state, int shard, void *out);
kerf_status kerf_runner_write_state_shard(kerf_runner *runner, int state, int shard,
                                          const void *data);
#ifdef __cplusplus
}
#endif
#endif
