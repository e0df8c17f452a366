// A module: a model that every rank of a session has loaded.
#ifndef KERF_RUNTIME_SESSION_MODULE_H
#define KERF_RUNTIME_SESSION_MODULE_H

#include "graph/model.h"
#include "runtime/session/session.h"

// It lives in its model's arena.
struct kerf_module {
  kerf_session *session;
  kerf_model *model;
  const kerf_module_info *info;
};

// Collective. As kerf_module_load, for a model that the caller has made, or failed to with
// `status`. It consumes both.
KERF_MUST_USE kerf_status kerf_module_adopt(kerf_session *session, kerf_model *model,
                                            kerf_status status, kerf_module **out);

// Finds the function called `name`, or the default one for NULL.
KERF_MUST_USE kerf_status kerf_module_choose(kerf_arena *scratch, const kerf_module *module,
                                             const char *name, int *index);

#endif
