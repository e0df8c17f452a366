// Rank 0 writes the state, and tells the others which tensor it needs next.
#include "jobs/train/trainer.h"
#include "kerf/shards.h"

enum { NO_MORE = -1 };

static kerf_status ask_for(const kerf_train_scope *scope, int *state) {
  return kerf_world_broadcast(scope->session->world, state, sizeof *state);
}

kerf_status kerf_fetch_state(const kerf_train_scope *scope, int state, void *out) {
  KERF_TRY(ask_for(scope, &state));
  return kerf_runner_gather_state(scope->runner, state, out);
}

// After a gather has failed, rank 0 still says that it is done.
static kerf_status stand_by(const kerf_train_scope *scope) {
  for (kerf_status status = NULL;;) {
    int state = NO_MORE;
    kerf_status lost = ask_for(scope, &state);
    if (lost || state == NO_MORE) return kerf_status_first(status, lost);
    status = kerf_status_first(status, kerf_runner_gather_state(scope->runner, state, NULL));
  }
}

kerf_status kerf_with_state_at_hand(kerf_train_scope *scope, kerf_status (*lead)(void *context),
                                    void *context) {
  kerf_status status = scope->leads ? lead(context) : stand_by(scope);
  if (scope->leads) status = kerf_status_first(status, ask_for(scope, &(int){NO_MORE}));
  return kerf_session_agree(scope->session, status);
}

typedef struct writer {
  kerf_train_scope *scope;
  const char *path;
  KERF_ARRAY(int) states;
  KERF_ARRAY(kerf_named_tensor) tensors;  // Of those.
} writer;

static kerf_status gather(void *context, int index, void *out) {
  const writer *w = context;
  return kerf_fetch_state(w->scope, w->states.at[index], out);
}

static kerf_status write_file(void *context) {
  writer *w = context;
  return kerf_tensor_file_stream(w->path, w->tensors.at, w->tensors.count, gather, w);
}

kerf_status kerf_write_state(kerf_train_scope *scope, const char *path) {
  writer w = {scope, path};
  for (int state = 0; state < kerf_runner_state_count(scope->runner); state++) {
    const kerf_layout_info *layout = kerf_runner_state_layout(scope->runner, state);
    if (!layout->has_value) continue;
    KERF_PUSH(&scope->arena, w.states, state);
    KERF_PUSH(&scope->arena, w.tensors,
              (kerf_named_tensor){layout->given_as, NULL, {layout->type}});
  }
  return kerf_with_state_at_hand(scope, write_file, &w);
}
