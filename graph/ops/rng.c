// Random bits from a counter: Threefry-2x32-20 and Philox-4x32-10 (Salmon and others, 2011). The
// state's meaning and the order of the bits in the result are XLA's.
#include "graph/ops/rng.h"

#include "graph/ops/common/elementwise.h"

static kerf_status rng_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *state = kerf_operand_type(op, 0);
  kerf_rng_algorithm algorithm = op->attrs->rng_algorithm;
  KERF_DEMAND(op, (unsigned)algorithm <= KERF_RNG_PHILOX, "unknown algorithm");
  int64_t words = state->dtype == KERF_U64 && state->shape.rank == 1 ? state->shape.dims[0] : 0;
  KERF_DEMAND(op, words == 2 || (words == 3 && algorithm == KERF_RNG_PHILOX),
              "the state is %s, but must be 2xui64, or for Philox 3xui64", KERF_TYPE_TEXT(state));
  KERF_DEMAND(op, op->attrs->type.dtype != KERF_BOOL, "does not apply to i1");
  kerf_type *types = kerf_infer_results(out, 2);
  types[0] = *state;
  types[1] = op->attrs->type;
  return NULL;
}

// A narrower element keeps the low bits.
static void put_bits(const kerf_tensor *out, int64_t index, uint64_t bits) {
  kerf_store(kerf_unsigned_dtype(out->type.dtype), out->data, index, (kerf_scalar){.u = bits});
}

static uint64_t threefry(uint64_t key, uint64_t counter) {
  static const int rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  uint32_t keys[3] = {(uint32_t)key, (uint32_t)(key >> 32)};
  keys[2] = keys[0] ^ keys[1] ^ 0x1BD11BDA;
  uint32_t low = (uint32_t)counter + keys[0], high = (uint32_t)(counter >> 32) + keys[1];
  for (uint32_t round = 1; round <= 20; round++) {
    int rotation = rotations[(round - 1) % 8];
    low += high;
    high = (high << rotation | high >> (32 - rotation)) ^ low;
    if (round % 4 != 0) continue;
    low += keys[round / 4 % 3];
    high += keys[(round / 4 + 1) % 3] + round / 4;
  }
  return (uint64_t)high << 32 | low;
}

int kerf_threefry_pairing_dim(const kerf_shape *shape) {
  int largest = 0;
  for (int d = 0; d < shape->rank; d++) {
    if (shape->dims[d] % 2 == 0) return d;
    if (shape->dims[d] > shape->dims[largest]) largest = d;
  }
  return largest;
}

// Returns how many counters it used. Each gives a 64-bit element, or two narrower ones that are
// neighbours along the pairing dimension.
static uint64_t fill_by_threefry(const kerf_tensor *out, uint64_t key, uint64_t counter) {
  kerf_shape shape = out->type.shape.rank > 0 ? out->type.shape : KERF_SHAPE(1), halved = shape;
  int64_t count = kerf_shape_count(&shape), index[KERF_MAX_RANK] = {0};
  if (kerf_dtype_bits(out->type.dtype) == 64) {
    for (int64_t i = 0; i < count; i++) put_bits(out, i, threefry(key, counter + (uint64_t)i));
    return (uint64_t)count;
  }
  int dim = kerf_threefry_pairing_dim(&shape);
  halved.dims[dim] = kerf_ceil_div(shape.dims[dim], 2);
  for (int64_t i = 0; i < count; i++, kerf_shape_next(&shape, index)) {
    int64_t along = index[dim];
    index[dim] = along / 2;
    uint64_t pair = threefry(key, counter + (uint64_t)kerf_shape_offset(&halved, index));
    index[dim] = along;
    put_bits(out, i, along % 2 ? pair >> 32 : pair);
  }
  return (uint64_t)kerf_shape_count(&halved);
}

static __uint128_t philox(uint64_t key, __uint128_t counter) {
  uint32_t keys[] = {(uint32_t)key, (uint32_t)(key >> 32)}, x[4];
  for (int i = 0; i < 4; i++) x[i] = (uint32_t)(counter >> 32 * i);
  for (int round = 0; round < 10; round++) {
    uint64_t first = UINT64_C(0xD2511F53) * x[0], second = UINT64_C(0xCD9E8D57) * x[2];
    x[0] = (uint32_t)(second >> 32) ^ x[1] ^ keys[0];
    x[1] = (uint32_t)second;
    x[2] = (uint32_t)(first >> 32) ^ x[3] ^ keys[1];
    x[3] = (uint32_t)first;
    keys[0] += 0x9E3779B9;
    keys[1] += 0xBB67AE85;
  }
  __uint128_t bits = 0;
  for (int i = 0; i < 4; i++) bits |= (__uint128_t)x[i] << 32 * i;
  return bits;
}

// Returns the next counter. Each gives two 64-bit elements, or four narrower ones.
static __uint128_t fill_by_philox(const kerf_tensor *out, uint64_t key, __uint128_t counter) {
  int width = kerf_dtype_bits(out->type.dtype) == 64 ? 64 : 32;
  int64_t count = kerf_shape_count(&out->type.shape);
  for (int64_t i = 0; i < count;) {
    __uint128_t bits = philox(key, counter++);
    for (int shift = 0; shift < 128 && i < count; shift += width)
      put_bits(out, i++, (uint64_t)(bits >> shift));
  }
  return counter;
}

// The state is the key, then the counter. Where Philox has only one word for its counter, the key
// serves as the high word too.
static kerf_status rng_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                 const kerf_tensor *operands, const kerf_tensor *results) {
  int64_t words = operands->type.shape.dims[0];
  uint64_t state[3] = {0};
  for (int64_t i = 0; i < 3; i++) state[i] = kerf_load(KERF_U64, operands->data, i % words).u;
  if (op->attrs->rng_algorithm == KERF_RNG_THREE_FRY) {
    state[1] += fill_by_threefry(&results[1], state[0], state[1]);
  } else {
    __uint128_t next =
        fill_by_philox(&results[1], state[0], (__uint128_t)state[2] << 64 | state[1]);
    state[1] = (uint64_t)next;
    state[2] = (uint64_t)(next >> 64);
  }
  for (int i = 0; i < 3 && i < words; i++) put_bits(&results[0], i, state[i]);
  return NULL;
}

const kerf_op_def kerf_rng_ops[] = {
    {.code = KERF_OP_RNG_BITS,
     .name = "rng_bit_generator",
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR, KERF_ATTR("algorithm", ENUM, rng_algorithm)),
     .operand_count = 1,
     .infer = rng_shape,
     .reference = rng_reference},
};
