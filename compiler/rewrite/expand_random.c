// The random generators of graph/ops/rng.c, with a counter in each element of a tensor.
#include "compiler/rewrite/expansions.h"
#include "graph/ops/common/elementwise.h"
#include "graph/ops/rng.h"

static kerf_value *low_word(kerf_builder *b, kerf_value *x) {
  return kerf_build_convert(b, x, KERF_U32);
}

static kerf_value *high_word(kerf_builder *b, kerf_value *x) {
  return low_word(b, kerf_build_with(b, KERF_OP_SHIFT_RIGHT_LOGICAL, x, 32));
}

// `words` get the bits of the counters, two for Threefry and four for Philox.
static void threefry(kerf_builder *b, kerf_value *key, kerf_value **words) {
  static const int rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  kerf_value *keys[3] = {low_word(b, key)};
  keys[1] = high_word(b, key);
  keys[2] = kerf_build_with(b, KERF_OP_XOR, kerf_build_binary(b, KERF_OP_XOR, keys[0], keys[1]),
                            0x1BD11BDA);
  for (int round = 0; round <= 20; round++) {
    if (round > 0) {
      int rotation = rotations[(round - 1) % 8];
      words[0] = kerf_build_binary(b, KERF_OP_ADD, words[0], words[1]);
      kerf_value *up = kerf_build_with(b, KERF_OP_SHIFT_LEFT, words[1], rotation);
      kerf_value *down = kerf_build_with(b, KERF_OP_SHIFT_RIGHT_LOGICAL, words[1], 32 - rotation);
      words[1] =
          kerf_build_binary(b, KERF_OP_XOR, kerf_build_binary(b, KERF_OP_OR, up, down), words[0]);
    }
    for (int i = 0, count = round / 4; i < 2 && round % 4 == 0; i++)
      words[i] = kerf_nn_binary(b, KERF_OP_ADD, words[i],
                                kerf_build_with(b, KERF_OP_ADD, keys[(count + i) % 3], i * count));
  }
}

static void philox(kerf_builder *b, kerf_value *key, kerf_value **words) {
  static const double factors[] = {0xD2511F53, 0xCD9E8D57}, steps[] = {0x9E3779B9, 0xBB67AE85};
  kerf_value *keys[2] = {low_word(b, key)};
  keys[1] = high_word(b, key);
  for (int round = 0; round < 10; round++) {
    kerf_value *old[] = {words[0], words[1], words[2], words[3]};
    for (int at = 0; at < 4; at += 2) {
      int i = at / 2;
      kerf_value *high = kerf_build_with(b, KERF_OP_MULHI, old[2 - at], factors[1 - i]);
      words[at] = kerf_nn_binary(b, KERF_OP_XOR,
                                 kerf_build_binary(b, KERF_OP_XOR, high, old[at + 1]), keys[i]);
      words[at + 1] = kerf_build_with(b, KERF_OP_MULTIPLY, old[2 - at], factors[1 - i]);
      keys[i] = kerf_build_with(b, KERF_OP_ADD, keys[i], steps[i]);
    }
  }
}

// Adds `x` to the low half of a counter of 128 bits.
static void advance(kerf_builder *b, kerf_value *counter[2], kerf_value *x) {
  counter[0] = kerf_nn_binary(b, KERF_OP_ADD, counter[0], x);
  kerf_value *carry = kerf_build_compare(b, KERF_LT, counter[0], x);
  counter[1] = kerf_nn_binary(b, KERF_OP_ADD, counter[1], kerf_build_convert(b, carry, KERF_U64));
}

static kerf_value *element_of(kerf_builder *b, kerf_value *const *words, kerf_dtype bits) {
  kerf_value *low = kerf_build_convert(b, words[0], bits);
  if (bits != KERF_U64) return low;
  kerf_value *high =
      kerf_build_with(b, KERF_OP_SHIFT_LEFT, kerf_build_convert(b, words[1], bits), 32);
  return kerf_build_binary(b, KERF_OP_OR, low, high);
}

// The result is taken as outer x size x inner. A counter gives neighbours along the middle.
bool kerf_expand_random_bits(kerf_builder *b, const kerf_op *op, kerf_value *const *x,
                             kerf_value **out) {
  const kerf_type *type = &op->attrs->type;
  bool is_philox = op->attrs->rng_algorithm == KERF_RNG_PHILOX;
  kerf_dtype bits = kerf_unsigned_dtype(type->dtype);
  int width = bits == KERF_U64 ? 2 : 1, each = (is_philox ? 4 : 2) / width;
  int dim = kerf_threefry_pairing_dim(&type->shape);
  kerf_shape wanted = KERF_SHAPE(1, 1, 1);
  for (int d = 0; d < type->shape.rank; d++)
    wanted.dims[is_philox || d == dim ? 1 : d < dim ? 0 : 2] *= type->shape.dims[d];
  kerf_shape counted =
      KERF_SHAPE(wanted.dims[0] * kerf_ceil_div(wanted.dims[1], each), 1, wanted.dims[2]);
  int64_t count = kerf_shape_count(&counted), length = x[0]->type.shape.dims[0];
  kerf_value *state[3], *words[4], *parts[4];
  for (int i = 0; i < 3; i++) state[i] = kerf_nn_slice(b, x[0], 0, i % length, 1);
  kerf_value *counters[] = {state[1], state[2]};
  advance(b, counters, kerf_build_iota(b, &(kerf_type){KERF_U64, KERF_SHAPE(count)}, 0));
  for (int i = 0; i < 4; i++) words[i] = (i % 2 ? high_word : low_word)(b, counters[i / 2]);
  (is_philox ? philox : threefry)(b, state[0], words);
  for (int i = 0; i < each; i++)
    parts[i] = kerf_build_reshape(b, element_of(b, words + (ptrdiff_t)i * width, bits), counted);
  kerf_shape padded =
      KERF_SHAPE(wanted.dims[0], kerf_ceil_div(wanted.dims[1], each) * each, wanted.dims[2]);
  kerf_value *all = kerf_build_reshape(b, kerf_build_concatenate(b, parts, each, 1), padded);
  all = kerf_build_reshape(b, kerf_nn_slice(b, all, 1, 0, wanted.dims[1]), type->shape);
  out[1] =
      bits == type->dtype ? all : kerf_build(b, KERF_OP_BITCAST, &(kerf_attrs){*type}, &all, 1);
  advance(b, state + 1, kerf_build_splat(b, &state[1]->type, (double)count));
  out[0] = kerf_build_concatenate(b, state, (int)length, 0);
  return true;
}
