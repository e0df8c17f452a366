// What the files that turn a graph into steps share.
//
// Steps are emitted lazily. An op first joins an open fusion, and a collective is only started;
// asking where a value is then closes its fusion, or waits for its collective.
#ifndef KERF_COMPILER_SELECT_SELECTOR_H
#define KERF_COMPILER_SELECT_SELECTOR_H

#include "base/map.h"
#include "compiler/schedule.h"
#include "compiler/select/view.h"

typedef struct kerf_fusion kerf_fusion;

// What is known of a value that is a base.
typedef struct kerf_home {
  kerf_ref ref;
  const kerf_block *owner;  // The block whose ops may overwrite it once they alone use it.
  int uses;                 // Through any view.
  int unfused_uses;         // Those that are not by a member of its fusion.
  kerf_fusion *fusion;      // While that is open.
  int instruction;          // In that fusion.
  kerf_step *start;         // The collective that fills it, until its wait is emitted.
} kerf_home;

typedef struct kerf_selector {
  const kerf_cpu *cpu;
  const kerf_device *gpu;     // As the target's.
  kerf_arithmetic precision;  // The CPU's, but f32 while weights are prepared.
  kerf_arena *arena, *scratch;
  kerf_device_program *program;
  kerf_schedule *schedule;
  const kerf_view *views;  // These three by value id.
  const bool *fixed;
  kerf_home *homes;
  kerf_map packed;  // From a weight's value and form to its buffer.
  const kerf_block *block;
  KERF_ARRAY(const kerf_value *) unfinished;  // Of the block: values that may be lazy still.
  int clock;                                  // Counts the ops.
} kerf_selector;

static inline const kerf_view *kerf_view_of(const kerf_selector *s, const kerf_value *value) {
  return &s->views[value->id];
}
static inline kerf_home *kerf_home_of(const kerf_selector *s, const kerf_value *value) {
  return &s->homes[s->views[value->id].base->id];
}
static inline int64_t kerf_elements(const kerf_value *value) {
  return kerf_shape_count(&value->type.shape);
}
static inline kerf_walk_order kerf_order_of_value(const kerf_selector *s, const kerf_value *value) {
  return kerf_order_of(&value->type.shape, s->views[value->id].strides);
}

// place.c: where values are.
kerf_step *kerf_new_step(kerf_selector *s, kerf_step_kind kind, const kerf_op *op);
void kerf_add_ref(kerf_selector *s, kerf_step *step, kerf_ref ref);
void kerf_emit_step(kerf_selector *s, kerf_step *step);
kerf_ref kerf_new_buffer(kerf_selector *s, size_t bytes, int allocation);
// Gives the base `value` a new buffer.
kerf_ref kerf_allocate(kerf_selector *s, const kerf_value *value);
// Emits whatever is still owed for the value: its fusion, or the wait for its collective.
void kerf_finish(kerf_selector *s, const kerf_value *value);
// The value's first element; the rest are at its view's strides.
kerf_ref kerf_place(kerf_selector *s, const kerf_value *value);
// The value in row-major order, copied if it has to be.
kerf_ref kerf_place_dense(kerf_selector *s, const kerf_value *value);
// The same, with its dimensions in the order of `dims`.
kerf_ref kerf_place_transposed(kerf_selector *s, const kerf_value *value, const kerf_list *dims);
// The op's result, which starts as its first operand: in the same memory, if that has no other use.
kerf_ref kerf_place_to_update(kerf_selector *s, const kerf_op *op);
// The value's matrices as `pack` says, from its first element: ahead of time, if it is fixed.
kerf_ref kerf_place_packed(kerf_selector *s, const kerf_value *value, const kerf_pack *pack);
// Whether the value is all of its base, in the same order.
bool kerf_is_whole(const kerf_selector *s, const kerf_value *value);
// Emits a copy of the value. Without `to_strides` the destination is dense.
kerf_step *kerf_copy_value(kerf_selector *s, const kerf_value *value, kerf_ref to,
                           const int64_t *to_strides);

// Each of these takes the op and returns true, or has no kernel for it.
bool kerf_select_fusible(kerf_selector *s, const kerf_op *op);      // fuse.c
bool kerf_select_contraction(kerf_selector *s, const kerf_op *op);  // contraction.c
bool kerf_select_movement(kerf_selector *s, const kerf_op *op);     // movement.c
bool kerf_select_lookup(kerf_selector *s, const kerf_op *op);       // lookup.c
// gemm.c: the same for a plain matmul, on a GPU that has a library for it.
bool kerf_select_gemm(kerf_selector *s, const kerf_op *op, const kerf_matmul *matmul);

#endif
