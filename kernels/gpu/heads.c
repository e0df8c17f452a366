// Which attention a library can take, and the table that tells it where the sequences are.
#include "kernels/gpu/calls.h"
#include "kernels/gpu/scalar.h"
#include "kernels/gpu/text.h"

// A row of ranges has room for one sequence in so many positions. A library lays out its work as
// if each were as long as the row, so a long row has fewer.
enum { SHORTEST_MEAN = 8, MOST_SEQUENCES = 64 };
enum { WIDEST_HEAD = 128 };  // That cuDNN promises on every GPU.

// All of the batch after its first dimension makes up the heads. Those at the end along which the
// tensor stands still share a head.
static bool find_heads(const kerf_shape *batch, const kerf_matrices *x, int64_t *count,
                       int64_t *stride) {
  *count = 1;
  for (int d = batch->rank - 1; d > 0; d--) {
    if (batch->dims[d] == 1 || (*count == 1 && x->batch_strides[d] == 0)) continue;
    if (*count == 1) *stride = x->batch_strides[d];
    if (x->batch_strides[d] != *count * *stride) return false;
    *count *= batch->dims[d];
  }
  return true;
}

static bool describe_tensor(const kerf_attention *a, int tensor, kerf_heads *out) {
  const kerf_matrices *x = tensor == KERF_HEADS_OUT ? &a->out : &a->operands[tensor];
  bool holds_keys = tensor == KERF_KEYS || tensor == KERF_VALUES;
  int64_t count, head = a->width, rows = holds_keys ? a->n : a->m;
  if (!find_heads(&a->batch, x, &count, &head)) return false;
  if (tensor == KERF_KEYS) out->key_heads = count;
  int64_t reach = rows * x->row_stride + count * head;
  int64_t batch = out->batch > 1 ? x->batch_strides[0] : reach;
  out->strides[tensor] = (__typeof__(*out->strides)){batch, head, x->row_stride};
  return count == (holds_keys ? out->key_heads : out->heads) && x->column_stride == 1 &&
         batch >= rows * x->row_stride && head > 0 && x->row_stride > 0 &&
         (batch | head | x->row_stride) % 8 == 0 && (out->batch - 1) * batch + reach <= INT32_MAX;
}

// Returns -1 for a mask that is of neither form.
static int64_t count_sequences(const kerf_attention *a) {
  int masks = kerf_attention_operand_count(&a->attrs) - KERF_FIRST_BIAS;
  if (masks == 0) return 0;
  const kerf_matrices *mask = &a->operands[KERF_FIRST_BIAS];
  for (int d = 1; d < a->batch.rank; d++)
    if (mask->batch_strides[d]) return -1;
  if (masks > 1 || (a->attrs.has_mask && a->attrs.fill > KERF_GPU_EXCLUDING)) return -1;
  if (!a->attrs.has_ranges) return mask->row_stride == 0 ? 1 : -1;
  return a->m == a->n ? kerf_min(kerf_max(a->n / SHORTEST_MEAN, 2), MOST_SEQUENCES) : -1;
}

bool kerf_describe_heads(const kerf_attention *a, kerf_heads *out) {
  int64_t batch = a->batch.rank ? a->batch.dims[0] : 1;
  *out = (kerf_heads){batch, kerf_shape_count(&a->batch) / batch, .sequences = count_sequences(a)};
  for (int tensor = 0; tensor < KERF_HEADS_TENSORS; tensor++)
    if (!describe_tensor(a, tensor, out)) return false;
  return a->dtype != KERF_F32 && out->sequences >= 0 && a->depth == a->width && a->width % 8 == 0 &&
         a->width <= WIDEST_HEAD && a->attrs.low <= 1 - a->m && a->attrs.high >= a->n - 1 &&
         !a->attrs.is_partial;
}

// The library does every index, and one that it gets wrong is done again.
static const char padded_text[] =
    "ix length = 0;\n"
    "bool fits = true;\n"
    "for (ix key = 0; key < $n; key++) {\n"
    "const float x = b0[index * $batch_stride + key * $column_stride];\n"
    "if (length == key && $is_open) length++;\n"
    "else fits &= $is_shut;\n"
    "}\n"
    "$covered[index] = fits && length ? $m : 0;\n"
    "$query_lengths[index] = $m;\n"
    "$key_lengths[index] = length ? length : $n;\n";

const kerf_gpu_kernel *kerf_gpu_plan_table(kerf_arena *arena, const kerf_library_call *call) {
  kerf_gpu_printer *p = kerf_gpu_printer_new(arena);
  const kerf_attention *a = &call->attention;
  const kerf_heads *heads = &call->heads;
  const kerf_matrices *mask = &a->operands[KERF_FIRST_BIAS];
  kerf_gpu_add_buffer(p, a->attrs.has_ranges ? KERF_I32 : KERF_F32);
  kerf_gpu_add_buffer(p, KERF_I32);
  kerf_gpu_reach(p, heads->batch * mask->batch_strides[0] + a->m * mask->row_stride);
  const char *parts[KERF_TABLE_PARTS], *offsets = "";
  for (int i = 0; i < KERF_TABLE_PARTS; i++)
    parts[i] = KERF_GPU_FORMAT(p, "(b1 + %" PRId64 ")", i * kerf_table_pitch(heads));
  for (int t = 0; t < KERF_HEADS_TENSORS; t++)
    offsets = KERF_GPU_FILL(p, "$text$offsets[slot] = index * $batch + start * $row;\n",
                            {"text", offsets}, {"offsets", parts[KERF_FIRST_OFFSETS + t]},
                            {"batch", .number = heads->strides[t].batch},
                            {"row", .number = heads->strides[t].row});
  const char *body = KERF_GPU_FILL(
      p, a->attrs.has_ranges ? kerf_gpu_table_text : padded_text, {"m", .number = a->m},
      {"n", .number = a->n}, {"batch", .number = heads->batch},
      {"sequences", .number = heads->sequences}, {"batch_stride", .number = mask->batch_strides[0]},
      {"row_stride", .number = mask->row_stride}, {"column_stride", .number = mask->column_stride},
      {"is_open", a->attrs.has_mask ? "x != 0" : "x == 0"},
      {"is_shut", a->attrs.has_mask ? "x == 0" : KERF_GPU_FORMAT(p, "x <= %d", KERF_GPU_EXCLUDING)},
      {"covered", parts[KERF_COVERED]}, {"query_lengths", parts[KERF_QUERY_LENGTHS]},
      {"key_lengths", parts[KERF_KEY_LENGTHS]}, {"offsets", offsets});
  return kerf_gpu_end_map(p, "table", heads->batch, body);
}
