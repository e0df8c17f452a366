// Ops on complex tensors. Each is two real tensors, on which the ordinary rules run.
#include <string.h>

#include "formats/mlir/legalize/site.h"

static bool has_complex(const mlir_values *values) {
  for (int i = 0; i < values->count; i++)
    if (values->at[i].type->is_complex) return true;
  return false;
}

// `names` have a space before and after each.
static bool is_among(mlir_site *s, const char *names) {
  return strstr(names, kerf_arena_printf(s->scratch, " %s ", s->op->kind->name));
}

static void emit(mlir_site *s, kerf_complex z) {
  site_emit(s, z.real);
  if (z.imaginary) site_emit(s, z.imaginary);
}

// A real operand has an imaginary part of zeros.
static kerf_complex operand(mlir_site *s, int index) {
  kerf_values parts = kerf_site_gather(s, &(mlir_values){&s->op->operands.at[index], 1});
  if (!SITE_REQUIRE(s, parts.count == 1 + s->op->operands.at[index].type->is_complex,
                    "takes only tensors"))
    return (kerf_complex){s->in.at[0], s->in.at[0]};
  return (kerf_complex){parts.at[0],
                        parts.count == 2 ? parts.at[1] : kerf_site_like(s, parts.at[0], 0)};
}

static const mlir_attr *part_of_constant(mlir_site *s, const mlir_attr *attr, int part) {
  if (attr->kind != MLIR_ATTR_ELEMENTS || !attr->elements.type->is_complex) return attr;
  mlir_attr *real = kerf_arena_copy(s->scratch, attr, sizeof *attr);
  real->elements.type = attr->elements.type->members.at[part];
  if (!attr->elements.data) return real;
  const kerf_type *type = &real->elements.type->tensor;
  size_t size = kerf_dtype_size(type->dtype);
  size_t count = attr->elements.splat ? 1 : (size_t)kerf_shape_count(&type->shape);
  char *data = kerf_arena_alloc(s->b->graph->arena, count + 1, size);
  for (size_t i = 0; i < count; i++)
    memcpy(data + i * size, (const char *)attr->elements.data + (2 * i + part) * size, size);
  real->elements.data = data;
  return real;
}

// Runs the op's rule on one part of its first operand, and one of all else that is complex.
static kerf_value *on_parts(mlir_site *s, int first, int others, bool widens_reals) {
  mlir_op op = *s->op;
  mlir_site part = {s->b, s->scratch, s->walk, s->frame, &op};
  op.attrs = (mlir_fields){0};
  for (int i = 0; i < s->op->attrs.count; i++) {
    mlir_field field = {s->op->attrs.at[i].name,
                        part_of_constant(s, s->op->attrs.at[i].value, others)};
    KERF_PUSH(s->scratch, op.attrs, field);
  }
  for (int i = 0; i < op.operands.count; i++) {
    kerf_complex z = operand(s, i);
    bool is_split = op.operands.at[i].type->is_complex || (widens_reals && i < 2);
    KERF_PUSH(s->scratch, part.in, is_split && (i ? others : first) ? z.imaginary : z.real);
  }
  kerf_site_lower(&part);
  return part.out.count ? part.out.at[0] : NULL;
}

static void lower_each_part(mlir_site *s) {
  kerf_complex z = {on_parts(s, 0, 0, false)};
  z.imaginary = on_parts(s, 1, 1, false);
  if (!z.real || !z.imaginary) return;
  if (has_complex(&s->op->results))
    emit(s, z);
  else if (kerf_mlir_is_check(s->op->kind))
    site_emit(s, kerf_build_binary(s->b, KERF_OP_AND, z.real, z.imaginary));
  else
    site_emit(s, z.real);
}

static void lower_product(mlir_site *s) {
  kerf_value *products[4];
  for (int i = 0; i < 4; i++) products[i] = on_parts(s, i / 2, i % 2, true);
  if (site_failed(s)) return;
  site_emit(s, kerf_build_binary(s->b, KERF_OP_SUBTRACT, products[0], products[3]));
  site_emit(s, kerf_build_binary(s->b, KERF_OP_ADD, products[1], products[2]));
}

// The real parts decide, unless they are equal.
static void lower_compare(mlir_site *s) {
  kerf_value *real = on_parts(s, 0, 0, true), *imaginary = on_parts(s, 1, 1, true);
  if (!site_failed(s))
    site_emit(s,
              KERF_FORMULA(s->b, "acri", (operand(s, 0).real, operand(s, 1).real, real, imaginary),
                           "a = c ? i : r"));
}

static kerf_value *bitcast(mlir_site *s, kerf_value *x, kerf_type type) {
  return kerf_build(s->b, KERF_OP_BITCAST, &(kerf_attrs){.type = type}, &x, 1);
}

// In memory the two parts of a number lie side by side.
static void lower_bitcast(mlir_site *s) {
  kerf_type type = kerf_site_static_result_type(s);
  kerf_value *x = s->in.at[0];
  if (s->in.count == 2) x = kerf_complex_join(s->b, operand(s, 0), rank_of(x));
  if (has_complex(&s->op->results)) kerf_site_push_dim(s, &type.shape, 2);
  kerf_shape before = x->type.shape, after = type.shape;
  size_t from = kerf_dtype_size(x->type.dtype), to = kerf_dtype_size(type.dtype);
  if (from > to) kerf_site_push_dim(s, &before, (int64_t)(from / to));
  if (from < to) kerf_site_push_dim(s, &after, (int64_t)(to / from));
  x = from > to ? kerf_build_reshape(s->b, bitcast(s, x, (kerf_type){type.dtype, before}), after)
                : bitcast(s, kerf_build_reshape(s->b, x, after), type);
  if (has_complex(&s->op->results))
    emit(s, kerf_complex_parts(s->b, x, type.shape.rank - 1));
  else
    site_emit(s, x);
}

static void lower_function(mlir_site *s) {
  const char *name = s->op->kind->name;
  if (!strncmp(name, "broadcast_", strlen("broadcast_"))) name += strlen("broadcast_");
  kerf_complex x = operand(s, 0), z = x;
  if (!strcmp(name, "convert")) {
    if (!has_complex(&s->op->results)) x.imaginary = NULL;
    z = kerf_complex_convert(s->b, x, kerf_site_result_type(s, 0).dtype);
  } else if (kerf_site_list(s, "broadcast_dimensions").count) {
    z.real = NULL;
  } else {
    z = kerf_complex_function(s->b, name, x, operand(s, s->op->operands.count - 1));
  }
  if (z.real)
    emit(s, z);
  else
    kerf_site_fail(s, KERF_UNSUPPORTED, "is not supported on complex numbers");
}

bool kerf_site_lower_complex(mlir_site *s) {
  const mlir_op *op = s->op;
  // The rules of these take any number of tensors, and so both parts at once.
  if ((!has_complex(&op->operands) && !has_complex(&op->results)) ||
      is_among(s,
               " complex fft func.call composite fusion while case if scan tuple get_tuple_element"
               " copy optimization_barrier reduce reduce_window scatter map sort @Sharding"
               " sdy.manual_computation sdy.named_computation "))
    return false;
  if (op->kind->rule->traits & MLIR_MOVES || kerf_mlir_is_check(op->kind) ||
      is_among(s,
               " constant util.unfoldable_constant get_dimension_size tensor.dim shape.shape_of"
               " sdy.sharding_constraint sdy.reshard ")) {
    lower_each_part(s);
  } else if (is_among(s, " iota dynamic_iota ")) {
    kerf_value *real = on_parts(s, 0, 0, false);
    if (real) emit(s, (kerf_complex){real, kerf_site_like(s, real, 0)});
  } else if (!SITE_REQUIRE(s, s->in.count, "needs an operand")) {
    return true;
  } else if (is_among(s, " dot dot_general einsum convolution dynamic_conv ")) {
    lower_product(s);
  } else if (is_among(s, " bitcast_convert ")) {
    lower_bitcast(s);
  } else if (is_among(s, " compare ")) {
    lower_compare(s);
  } else {
    lower_function(s);
  }
  return true;
}

static void lower_complex(mlir_site *s) { s->out = s->in; }

static void lower_fft(mlir_site *s) {
  enum { FORWARD, INVERSE, FROM_REAL, TO_REAL };
  int kind =
      kerf_site_case(s, "fft_type", (const char *[]){"FFT", "IFFT", "RFFT", "IRFFT", NULL}, -1);
  kerf_list lengths = kerf_site_list(s, "fft_length");
  kerf_complex z = operand(s, 0);
  kerf_box box = {.shape = *shape_of(z.real)};
  int last = box.shape.rank - 1, first = box.shape.rank - lengths.count;
  if (!SITE_REQUIRE(s, lengths.count && first >= 0, "needs a length for 1 to %d dimensions",
                    box.shape.rank))
    return;
  int64_t length = lengths.at[lengths.count - 1], half = length ? length / 2 + 1 : 0;
  for (int d = first; d <= last; d++)
    if (!SITE_REQUIRE(
            s,
            length >= 0 &&
                box.shape.dims[d] == (d == last && kind == TO_REAL ? half : lengths.at[d - first]),
            "has an fft_length that does not fit its operand"))
      return;
  if (kind == FROM_REAL) {
    z = kerf_nn_fft(s->b, z, last, false);
    box.shape.dims[last] = half;
    z = (kerf_complex){kerf_build_slice(s->b, z.real, &box),
                       kerf_build_slice(s->b, z.imaginary, &box)};
  }
  for (int d = first; d < last + (kind <= INVERSE); d++)
    z = kerf_nn_fft(s->b, z, d, kind == INVERSE || kind == TO_REAL);
  if (kind == TO_REAL)
    z = (kerf_complex){
        kerf_nn_fft(s->b, kerf_nn_whole_spectrum(s->b, z, last, length), last, true).real};
  emit(s, z);
}

const mlir_rule kerf_mlir_complex_rules[] = {
    {"complex", lower_complex, 2, "its operands, as the two parts"},
    {"fft", lower_fft, 1, "`fft` along each dimension", MLIR_MORE_OPERANDS},
    {NULL},
};
