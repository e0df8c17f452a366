// The double's graphs. While a stream is captured, its work is kept and not done.
#include <stdlib.h>
#include <string.h>

#include "tests/backends/double/inside.h"

enum { INVALIDATED = 901, UNKNOWN = 999 };

// Without `run`, its work is an address that must still be the device's at each launch.
typedef struct node {
  struct node *next;
  void (*run)(void *work);
  size_t bytes;
  _Alignas(16) char work[];
} node;

struct CUgraph_st {
  node *first;
};
struct CUgraphExec_st {
  node *first;
};

static CUstream captured;
static node *first, **last;

bool is_capturing(void) { return captured != NULL; }

void capture(CUstream stream, void (*run)(void *work), const void *work, size_t bytes) {
  DEMAND(!run || stream == captured);
  node *n = *last = calloc(1, sizeof *n + bytes);
  DEMAND(n);
  *n = (node){.run = run, .bytes = bytes};
  memcpy(n->work, work, bytes);
  last = &n->next;
}

static void free_nodes(node *n) {
  for (node *next; n; n = next) {
    next = n->next;
    free(n);
  }
}

unsigned cuStreamBeginCapture_v2(CUstream stream, unsigned mode) {
  MAY_FAIL(UNKNOWN);
  check_object(stream);
  DEMAND(!captured && mode == KERF_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  captured = stream;
  *(last = &first) = NULL;
  return 0;
}

unsigned cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  DEMAND(captured == stream);
  captured = NULL;
  if (should_fail(__func__)) {
    free_nodes(first);
    return INVALIDATED;
  }
  (*graph = new_object(sizeof **graph))->first = first;
  return 0;
}

unsigned cuGraphInstantiateWithFlags(CUgraphExec *out, CUgraph graph, unsigned long long flags) {
  MAY_FAIL(KERF_CUDA_ERROR_OUT_OF_MEMORY);
  DEMAND(flags == 0);
  (*out = new_object(sizeof **out))->first = graph->first;
  graph->first = NULL;
  return 0;
}

unsigned cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  MAY_FAIL(UNKNOWN);
  check_object(graph);
  DEMAND(!captured);
  for (const node *n = graph->first; n; n = n->next)
    if (n->run)
      enqueue(stream, n->run, n->work, n->bytes);
    else
      DEMAND(is_on_device(*(void *const *)n->work, 0));
  return 0;
}

unsigned cuGraphDestroy(CUgraph graph) {
  free_nodes(graph->first);
  free_object(graph);
  return 0;
}

unsigned cuGraphExecDestroy(CUgraphExec graph) {
  free_nodes(graph->first);
  free_object(graph);
  return 0;
}
