#include "jobs/train/health.h"

#include <math.h>

#include "base/memory.h"
#include "kerf/shards.h"

static bool is_finite(const kerf_type *type, const void *data) {
  int64_t count = kerf_shape_count(&type->shape), finite = 0;
  if (type->dtype == KERF_F32)
    for (int64_t i = 0; i < count; i++) finite += fabsf(((const float *)data)[i]) < INFINITY;
  else
    for (int64_t i = 0; i < count; i++) finite += isfinite(kerf_load(type->dtype, data, i).f) != 0;
  return finite == count;
}

static kerf_status examine(kerf_runner *runner, int state, bool *finite) {
  const kerf_layout_info *layout = kerf_runner_state_layout(runner, state);
  *finite = true;
  if (!layout->has_value || !kerf_dtype_is_float(layout->type.dtype)) return NULL;
  for (int s = 0; s < layout->shard_count && *finite; s++) {
    kerf_type type = {layout->type.dtype, layout->shards[s]->box.shape};
    void *data = kerf_alloc(kerf_type_bytes(&type));
    if (!data) return kerf_out_of_memory();
    kerf_status status = kerf_runner_read_state_shard(runner, state, s, data);
    *finite = !status && is_finite(&type, data);
    kerf_free(data);
    KERF_TRY(status);
  }
  return NULL;
}

kerf_status kerf_find_finite_state(kerf_train_scope *scope, const bool **flags) {
  int count = kerf_runner_state_count(scope->runner);
  bool *finite = KERF_NEW(&scope->arena, bool, count);
  *flags = finite;
  kerf_status status = NULL;
  for (int i = 0; i < count && !status; i++) status = examine(scope->runner, i, &finite[i]);
  return kerf_session_agree(scope->session, status);
}

static kerf_status require_here(kerf_runner *runner, const bool *flags, int64_t step) {
  for (int i = 0; i < kerf_runner_state_count(runner); i++) {
    bool finite = true;
    if (flags[i]) KERF_TRY(examine(runner, i, &finite));
    if (!finite)
      return KERF_ERROR(KERF_SYSTEM, "'%s' is not finite after step %" PRId64,
                        kerf_runner_state_layout(runner, i)->given_as, step);
  }
  return NULL;
}

kerf_status kerf_require_finite_state(kerf_train_scope *scope, const bool *flags, int64_t step) {
  return kerf_session_agree(scope->session, require_here(scope->runner, flags, step));
}
