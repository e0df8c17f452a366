// The library's own structures, retold as those of kerf/inspect.h. All results live in `arena`.
#ifndef KERF_RUNTIME_SESSION_DESCRIBE_H
#define KERF_RUNTIME_SESSION_DESCRIBE_H

#include "graph/model.h"
#include "kerf/inspect.h"

#define KERF_NEW_INFO(arena, type, ...) \
  ((type *)kerf_arena_copy(arena, &(type){__VA_ARGS__}, sizeof(type)))

const kerf_module_info *kerf_describe_model(kerf_arena *arena, const kerf_model *model);
const kerf_function_info *kerf_describe_function(kerf_arena *arena, const kerf_mesh *mesh,
                                                 const kerf_function *function);
const kerf_mesh_info *kerf_describe_mesh(kerf_arena *arena, const kerf_mesh *mesh);
// As a kerf_tensor_info's `shard`. `sharding` may be NULL.
const char *const *const *kerf_describe_sharding(kerf_arena *arena, const kerf_mesh *mesh,
                                                 const kerf_sharding *sharding);
kerf_op_info *kerf_describe_ops(kerf_arena *arena, const char *name, kerf_loc first, int64_t count);

#endif
