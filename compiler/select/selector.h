// What the files that turn a graph into steps share.
//
// Steps are emitted lazily. An op first joins an open fusion, and a collective is only started;
// asking where a value is then closes its fusion, or waits for its collective.
#ifndef KERF_COMPILER_SELECT_SELECTOR_H
#define KERF_COMPILER_SELECT_SELECTOR_H

#include "base/map.h"
#include "compiler/backend.h"
#include "compiler/select/view.h"

typedef struct kerf_fusion kerf_fusion;

// What is known of a value that is a base.
typedef struct kerf_home {
  kerf_ref ref;
  const kerf_block *owner;  // The body of the loop or the graph whose ops may overwrite it.
  int uses;                 // Through any view.
  int uses_ahead;           // By the op in hand and those that may run after it in that body.
  bool is_overwritten;      // An update has taken its buffer.
  int unfused_uses;         // Those that are not by a member of its fusion.
  kerf_fusion *fusion;      // While that is open.
  int instruction;          // In that fusion.
  kerf_step *start;         // The collective that fills it, until its wait is emitted.
} kerf_home;

typedef struct kerf_selector {
  const kerf_target *target;
  kerf_arena *arena, *scratch;
  kerf_device_program *program;
  kerf_schedule *schedule;
  const kerf_view *views;  // These three by value id.
  const bool *fixed;
  kerf_home *homes;
  kerf_map packed;          // For the back end: from a weight's value and form to its buffer.
  const kerf_block *block;  // The region of the innermost loop, or the body of the graph.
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
// Emits whatever is still pending for the value: its fusion, or the wait for its collective.
void kerf_finish(kerf_selector *s, const kerf_value *value);
// The same for all values. Nothing stays lazy across a branch.
void kerf_finish_all(kerf_selector *s);
// Whether the value is a whole buffer that may be overwritten, and has just so many uses ahead.
bool kerf_may_overwrite(const kerf_selector *s, const kerf_value *value, int uses_ahead);
// The value's first element; the rest are at its view's strides.
kerf_ref kerf_place(kerf_selector *s, const kerf_value *value);
// The value in row-major order, copied if it has to be.
kerf_ref kerf_place_dense(kerf_selector *s, const kerf_value *value);
// The same, with its dimensions in the order of `dims`.
kerf_ref kerf_place_transposed(kerf_selector *s, const kerf_value *value, const kerf_list *dims);
// Places `result`, which starts as `input`: in the same memory, if nothing reads that later.
kerf_ref kerf_start_as(kerf_selector *s, const kerf_value *result, const kerf_value *input);
// Has the runtime prepare a weight, and returns where it will be.
kerf_ref kerf_need_weight(kerf_selector *s, kerf_weight_need need);
// Whether the value is all of its base, in the same order.
bool kerf_is_whole(const kerf_selector *s, const kerf_value *value);
// Emits a copy of the value. Without `to_strides` the destination is dense.
kerf_step *kerf_copy_value(kerf_selector *s, const kerf_value *value, kerf_ref to,
                           const int64_t *to_strides);

// Emits a step whose refs are the op's operands in row-major order, and then its results.
kerf_step *kerf_emit_on_dense_tensors(kerf_selector *s, kerf_step_kind kind, const kerf_op *op);

// Moves one of the step's first two refs by the scalars that end the op's operands, for a `part` of
// its first operand. `strides` are in bytes.
void kerf_add_dynamic_offset(kerf_selector *s, kerf_step *step, const kerf_op *op,
                             const kerf_shape *part, int moved, const int64_t *strides);

// control.c: loops and branches.
void kerf_select_block(kerf_selector *s, const kerf_block *block);  // select.c
void kerf_select_while(kerf_selector *s, const kerf_op *loop);
void kerf_select_case(kerf_selector *s, const kerf_op *op);
// Overwrites each buffer of `state` with its next value.
void kerf_carry_state(kerf_selector *s, const kerf_ref *state, kerf_value *const *next, int count);
// Adds `change` to the uses ahead of each operand of the op.
void kerf_count_uses_ahead(kerf_selector *s, const kerf_op *op, int change);

// The rest is what a back end's `claim` is made of.
bool kerf_has_empty_operand(const kerf_op *op);
bool kerf_has_types(const kerf_op *op, kerf_dtype operands, kerf_dtype result);

// Each of these takes the op and returns true, or has no kernel for it.
bool kerf_select_fusible(kerf_selector *s, const kerf_op *op);   // fuse.c
bool kerf_select_movement(kerf_selector *s, const kerf_op *op);  // movement.c

// fuse_ends.c: a gather with one start for each window, as an instruction of a vector program.
bool kerf_select_take(kerf_selector *s, const kerf_op *op, const kerf_lookup *lookup);
// matmul.c. Returns false unless the dot is a plain matmul. A weight on the right counts as packed.
bool kerf_describe_matmul(const kerf_selector *s, const kerf_op *op, kerf_arithmetic arithmetic,
                          kerf_matmul *out);
// If the dot's left operand comes from an epilogue that reduces rows, makes the dot that kernel's
// second product.
bool kerf_join_as_values(kerf_selector *s, const kerf_op *op, const kerf_matmul *matmul);
// Opens a fusion for the product's epilogue.
void kerf_open_matmul(kerf_selector *s, const kerf_op *op, const kerf_matmul *matmul, kerf_ref left,
                      kerf_ref right);

// attention.c. The step has its refs, and is not yet emitted.
kerf_step *kerf_new_attention_step(kerf_selector *s, const kerf_op *op);

// windows.c. These return false if no spec can describe the op.
bool kerf_describe_convolution(const kerf_op *op, kerf_convolution *out);
bool kerf_describe_pool(const kerf_op *op, kerf_pooling *out);
// The dimensions [first, first + count) of `input` and `output` are the spatial ones. The window's
// lists start at `first - skipped`.
bool kerf_describe_sliding(const kerf_shape *input, const kerf_shape *output,
                           const kerf_window *window, int first, int count, int skipped,
                           kerf_sliding *out);
// The window has an entry for each dimension, and the spatial ones are those that it slides along.
bool kerf_describe_pooled(const kerf_shape *input, const kerf_shape *output,
                          const kerf_window *window, kerf_sliding *out);
void kerf_open_convolution(kerf_selector *s, const kerf_op *op, const kerf_convolution *convolution,
                           kerf_ref input, kerf_ref filter);

#endif
