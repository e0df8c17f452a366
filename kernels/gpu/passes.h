// A vector program as statements. It takes a pass over the row for each level of its reductions.
//
// The statements see the variables `row` and `column`, and `tile` if the program has one.
#ifndef KERF_KERNELS_GPU_PASSES_H
#define KERF_KERNELS_GPU_PASSES_H

#include "kernels/gpu/element.h"

enum { KERF_GPU_RUN = 8 };

typedef struct kerf_gpu_passes {
  kerf_gpu_printer *p;
  const kerf_vprogram *program;
  int first_buffer, count;
  // The caller may change these four.
  const char *leads;   // Whether this work-item stores the values that a row has one of.
  const char *stores;  // Whether it stores at all.
  // If not 0, a work-item has at most this many columns, which it numbers `nth` in every pass.
  // Their values then stay in registers. Otherwise each pass computes those that it needs.
  int kept;
  // The slots that move in runs of KERF_GPU_RUN columns. A `column` is then element `part` of one.
  uint32_t in_runs;
  int pass[KERF_V_MAX_INSTRUCTIONS];      // In which each instruction can first run.
  bool per_row[KERF_V_MAX_INSTRUCTIONS];  // Its value is the same in all columns.
} kerf_gpu_passes;

// Adds the program's slots to the printer's buffers.
kerf_gpu_passes *kerf_gpu_passes_new(kerf_gpu_printer *p, const kerf_vprogram *program);

// A work-item runs `before` once, `element` for each of its columns, and `after` once. The `before`
// and `after` of all passes share a scope. `element` is "" if the pass has nothing to do there.
typedef struct kerf_gpu_pass {
  const char *before, *element, *after;
  const char *fetch, *flush;  // Around the elements of the run that starts at `column`.
} kerf_gpu_pass;
// A row is shared by `lanes` neighbouring work-items, and the whole group must run `after`.
kerf_gpu_pass kerf_gpu_print_pass(const kerf_gpu_passes *passes, int pass, int lanes);
// Declares the local memory that `after` uses.
void kerf_gpu_add_parts(const kerf_gpu_passes *passes);

// The instructions whose reductions a pass works out, each in the variable totalN.
int kerf_gpu_reductions(const kerf_gpu_passes *passes, int pass, int *instructions);

// All of a program without reductions, for one element.
const char *kerf_gpu_print_epilogue(const kerf_gpu_passes *passes, const char *row,
                                    const char *column, const char *tile);

#endif
