// Turning one ONNX node into ops. A rule reads its node through a site, and fills in `out`.
//
// A rule that fails does not return: it jumps back to the walk, which goes on with other nodes. An
// attribute that no rule has read is refused, so none is ever ignored unseen.
#ifndef KERF_FORMATS_ONNX_SITE_H
#define KERF_FORMATS_ONNX_SITE_H

#include <setjmp.h>

#include "formats/onnx/proto.h"
#include "graph/evaluate.h"
#include "graph/model.h"
#include "graph/nn/nn.h"

enum { ONNX_LEAST_PORTS = 16 };  // `in` and `out` have at least so many entries.

typedef struct onnx_scope onnx_scope;
typedef struct onnx_rule onnx_rule;

typedef struct onnx_site {
  kerf_builder *b;
  kerf_arena *arena;
  const onnx_rule *rule;
  const onnx_node *node;
  const onnx_scope *scope;
  int64_t opset;
  kerf_value **in, **out;  // An input that is left out is NULL.
  int in_count, out_count;
  onnx_attrs attrs;
  bool *is_read;  // For each of those.
  jmp_buf escape;
} onnx_site;

typedef enum onnx_rule_flag {
  ONNX_WIDENS = 1 << 0,  // It gets 16-bit floats as f32, and its float results are narrowed again.
  ONNX_SEQUENCES = 1 << 1,  // It may be given those.
  ONNX_DATA_SIZED = 1 << 2  // Its result's shape comes from the values of its input.
} onnx_rule_flag;

struct onnx_rule {
  const char *name;
  void (*lower)(onnx_site *s);
  int needs;  // The leading inputs that may not be left out.
  unsigned flags;
  kerf_opcode code;  // These two are for `lower`.
  const char *formula;
};

// Each table is in a file of ops/, and ends with a row that has no name.
extern const onnx_rule kerf_onnx_elementwise[], kerf_onnx_shapes[], kerf_onnx_slices[],
    kerf_onnx_indexing[], kerf_onnx_reductions[], kerf_onnx_norms[], kerf_onnx_products[],
    kerf_onnx_windows[], kerf_onnx_sampling[], kerf_onnx_quantized[], kerf_onnx_control[],
    kerf_onnx_recurrent[], kerf_onnx_attention[], kerf_onnx_signal[], kerf_onnx_microsoft[],
    kerf_onnx_microsoft_quantized[];

// walk.c
const onnx_rule *kerf_onnx_rule(const char *domain, const char *name);  // Or NULL.
kerf_status kerf_onnx_build(const kerf_model *model, kerf_builder *b, const kerf_call *call);
// Builds a graph of the node's, which sees the values around it. It returns NULL, and leaves the
// error in the builder, if that fails.
kerf_value **onnx_try_graph(onnx_site *s, const onnx_graph *graph, kerf_value *const *args,
                            int count);
kerf_value *onnx_tensor_value(onnx_site *s, const onnx_tensor *tensor);
// Runs the rule of another op on these inputs, with the node's attributes.
kerf_value *onnx_apply(onnx_site *s, const char *op, kerf_value *const *inputs, int count);

// site.c
_Noreturn void onnx_fail(onnx_site *s, kerf_code code, const char *format, ...) KERF_PRINTF(3);
void onnx_check(onnx_site *s);  // Fails if the builder has.
#define ONNX_DEMAND(s, condition, ...) \
  ((condition) ? onnx_check(s) : onnx_fail(s, KERF_INVALID, __VA_ARGS__))
#define ONNX_REFUSE_IF(s, condition, ...) \
  ((condition) ? onnx_fail(s, KERF_UNSUPPORTED, __VA_ARGS__) : onnx_check(s))
#define ONNX_FORMULA(s, ...) KERF_FORMULA((s)->b, __VA_ARGS__)

const onnx_attr *onnx_find(onnx_site *s, const char *name);  // Or NULL.
int64_t onnx_int(onnx_site *s, const char *name, int64_t otherwise);
double onnx_real(onnx_site *s, const char *name, double otherwise);
// The index of the attribute's text among `words`. The first is the default.
int onnx_choice(onnx_site *s, const char *name, const char *const *words);
kerf_dtype onnx_type(onnx_site *s, const char *name, kerf_dtype otherwise);
const onnx_graph *onnx_body(onnx_site *s, const char *name);
static inline bool onnx_wants(const onnx_site *s, int output) {
  return output < s->out_count && *s->node->outputs.at[output];
}

// Numbers that are known while the graph is built. The integers are within KERF_MAX_ELEMENTS.
typedef struct onnx_numbers {
  int count;  // Negative if they were not given, or are not known.
  int64_t *at;
  double *reals;
} onnx_numbers;
onnx_numbers onnx_fold(onnx_site *s, const kerf_value *value, kerf_fold_reach reach);
onnx_numbers onnx_settle(onnx_site *s,
                         const kerf_value *value);  // Fails unless they are known, or it is NULL.
// From the attribute `name`, as older opsets have it, or else from `input`. Either may be NULL.
onnx_numbers onnx_list(onnx_site *s, const char *name, const kerf_value *input);
int64_t onnx_scalar(onnx_site *s, const char *name, const kerf_value *input, int64_t otherwise);

static inline int onnx_rank(const kerf_value *x) { return x->type.shape.rank; }
// These count a negative axis from the end, and fail on one that is out of range.
int onnx_axis(onnx_site *s, int64_t axis, int rank);
int64_t onnx_size(onnx_site *s, const kerf_value *x, int64_t axis);
kerf_list onnx_axes(onnx_site *s, onnx_numbers axes, int rank);  // All of them if none were given.
void onnx_add_size(onnx_site *s, kerf_shape *shape, int64_t size);
kerf_shape onnx_shape(onnx_site *s, onnx_numbers sizes);
kerf_value *onnx_reshape(onnx_site *s, kerf_value *x, kerf_shape shape);  // One size may be -1.
kerf_value *onnx_along(onnx_site *s, kerf_value *vector, int axis,
                       int rank);  // To broadcast along that axis.
kerf_value *onnx_keep_dims(onnx_site *s, kerf_value *reduced, kerf_list dims,
                           const kerf_value *like);
kerf_value *onnx_count(onnx_site *s, kerf_dtype dtype, int64_t size, int axis,
                       int rank);  // 0, 1, ... along an axis.
kerf_value *onnx_constant(onnx_site *s, kerf_dtype dtype, kerf_shape shape, const double *values);

// A sequence of tensors has a length that is known while the graph is built.
kerf_value *onnx_sequence(onnx_site *s, kerf_values items);
const kerf_values *onnx_items(const kerf_value *value);  // NULL for a tensor.

// ops/control.c: a loop. `trip` replaces the carried values, and appends what is to be stacked.
typedef struct onnx_loop {
  int64_t trips;
  kerf_value *limit;    // In place of `trips`, if nothing is stacked.
  bool has_condition;   // The first carried value then says whether to go on.
  kerf_values carried;  // Gets the last values, and then the stacks.
  void (*trip)(onnx_site *s, void *context, kerf_value *index, kerf_values *values);
  void *context;
} onnx_loop;
void onnx_repeat(onnx_site *s, onnx_loop *loop);
kerf_value *onnx_row(onnx_site *s, kerf_value *x, kerf_value *index);

// ops/products.c. As NumPy's, but for the result's type.
kerf_value *onnx_matmul(onnx_site *s, kerf_value *x, kerf_value *y, kerf_dtype dtype);
// ops/quantized.c. It takes the inputs of MatMulIntegerToFloat.
kerf_value *onnx_scaled_matmul(onnx_site *s, kerf_value *const *in);
// ops/windows.c. Batch x features x spatial, with the node's attributes. `filler` pads, or is NULL.
kerf_value *onnx_convolve(onnx_site *s, kerf_value *x, kerf_value *filter, kerf_value *filler,
                          kerf_dtype dtype);
// ops/norms.c. Over the dimensions from `axis` on. The scale and the offset may be NULL.
typedef struct onnx_norm {
  kerf_value *x, *scale, *offset;
  int axis;
  bool centers;
  double epsilon;
  kerf_value *mean, *reciprocal;  // Filled in.
} onnx_norm;
kerf_value *onnx_normalize(onnx_site *s, onnx_norm *n);
// ops/attention.c. The tensors are batch x heads x sequence x a head.
typedef struct onnx_attention {
  kerf_value *query, *key, *value, *bias;  // The last may be NULL.
  kerf_attention_attrs attrs;              // Its scale and its window.
  double cap;
  int shown_stage;  // From 1: `shown` gets the scores, capped, with the bias, or after the softmax.
  kerf_value *shown;
} onnx_attention;
kerf_value *onnx_attend(onnx_site *s, onnx_attention *a);
kerf_value *onnx_split_heads(onnx_site *s, kerf_value *x, int64_t heads);  // Unless it has rank 4.
kerf_value *onnx_join_heads(onnx_site *s, kerf_value *x);

#endif
