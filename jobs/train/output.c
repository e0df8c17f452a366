// Rank 0 writes the state, and tells the others which tensor it needs next.
#include "jobs/train/trainer.h"
#include "kerf/shards.h"

enum { NO_MORE = -1 };

typedef struct writer {
  kerf_train_scope *scope;
  const char *path;
  int *requests;  // Room for each rank's word; the first counts.
  KERF_ARRAY(int) states;
  KERF_ARRAY(kerf_named_tensor) tensors;  // Of those.
} writer;

static kerf_status ask_for(const writer *w, int state) {
  return kerf_session_all_gather(w->scope->session, &state, w->requests, sizeof state);
}

static kerf_status gather(void *context, int index, void *out) {
  const writer *w = context;
  KERF_TRY(ask_for(w, w->states.at[index]));
  return kerf_runner_gather_state(w->scope->runner, w->states.at[index], out);
}

static kerf_status lead(writer *w) {
  kerf_status status = kerf_tensor_file_stream(w->path, w->tensors.at, w->tensors.count, gather, w);
  return kerf_status_first(status, ask_for(w, NO_MORE));
}

// After a gather has failed, rank 0 still says that it is done.
static kerf_status follow(const writer *w) {
  for (kerf_status status = NULL;;) {
    kerf_status lost = ask_for(w, NO_MORE);
    if (lost || w->requests[0] == NO_MORE) return kerf_status_first(status, lost);
    status =
        kerf_status_first(status, kerf_runner_gather_state(w->scope->runner, w->requests[0], NULL));
  }
}

kerf_status kerf_write_state(kerf_train_scope *scope, const char *path) {
  writer w = {scope, path, KERF_NEW(&scope->arena, int, kerf_session_size(scope->session))};
  for (int state = 0; state < kerf_runner_state_count(scope->runner); state++) {
    const kerf_layout_info *layout = kerf_runner_state_layout(scope->runner, state);
    if (!layout->has_value) continue;
    KERF_PUSH(&scope->arena, w.states, state);
    KERF_PUSH(&scope->arena, w.tensors,
              (kerf_named_tensor){layout->given_as, NULL, {layout->type}});
  }
  return kerf_session_agree(scope->session, scope->leads ? lead(&w) : follow(&w));
}
