// Small calls of the same form as a real one, on which a library is held to the plain kernel.
#ifndef KERF_BACKENDS_GPU_EXAMPLES_H
#define KERF_BACKENDS_GPU_EXAMPLES_H

#include "graph/graph.h"
#include "kernels/gpu/calls.h"

enum { KERF_MOST_EXAMPLE_BUFFERS = 6 };
typedef struct kerf_example {
  kerf_library_call call;
  const char *title;  // Of the library and its work.
  int count, result;
  kerf_tensor buffers[KERF_MOST_EXAMPLE_BUFFERS];  // With seeded values.
} kerf_example;

// Calls of one form give the same example. It runs under the caller's guard.
kerf_example *kerf_example_of(kerf_arena *arena, const kerf_library_call *call);

#endif
