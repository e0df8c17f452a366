// Calling a function in a child process, for libraries that change the whole process as they work.
#ifndef KERF_BASE_CHILD_H
#define KERF_BASE_CHILD_H

#include "base/arena.h"

// It runs under a guard, on a copy of the caller's memory, and answers with bytes or an error.
typedef kerf_status (*kerf_child_work)(void *context, kerf_arena *arena, void **data,
                                       size_t *bytes);

// Waits for the answer, and copies it into `arena`. Under the caller's guard. The child blocks all
// signals, so one that is sent to the whole job is the caller's alone to handle; it ends if the
// caller does. `title` names the work in the error for a child that died.
KERF_MUST_USE kerf_status kerf_call_in_child(const char *title, kerf_child_work work, void *context,
                                             kerf_arena *arena, void **data, size_t *bytes);

#endif
