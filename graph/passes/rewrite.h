// The frame of a pass: it copies a graph op by op, lets the pass replace any op, and drops what
// is dead at the end.
#ifndef KERF_GRAPH_PASSES_REWRITE_H
#define KERF_GRAPH_PASSES_REWRITE_H

#include "graph/build.h"

typedef struct kerf_rewriter kerf_rewriter;
struct kerf_rewriter {
  // Builds the replacement of the old graph's `op`, and maps its results.
  void (*rewrite)(kerf_rewriter *self, const kerf_op *op);
  void *context;

  // Set by kerf_rewrite.
  kerf_builder b;
  kerf_arena *scratch;
  kerf_value **map;  // From the old graph's value ids.
};

// Runs under the caller's guard. The new graph lives in `arena`.
KERF_MUST_USE kerf_status kerf_rewrite(kerf_rewriter *rewriter, kerf_arena *arena,
                                       kerf_arena *scratch, const kerf_graph *graph,
                                       kerf_graph **out);

// The same, with `arena` as scratch too. It replaces `*graph`.
KERF_MUST_USE kerf_status kerf_run_pass(kerf_rewriter rewriter, kerf_arena *arena,
                                        const kerf_graph **graph);

// Copies `op` as it is, but rewrites what is inside control flow. Returns NULL on failure.
kerf_op *kerf_rewrite_copy(kerf_rewriter *rewriter, const kerf_op *op);
// Rewrites the ops of `block` into `into`. The arguments have been mapped; results are not added.
void kerf_rewrite_ops(kerf_rewriter *rewriter, const kerf_block *block, kerf_block *into);

static inline kerf_value *kerf_mapped(const kerf_rewriter *rewriter, const kerf_value *old) {
  return rewriter->map[old->id];
}

#endif
