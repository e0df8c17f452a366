// Functions of single elements, which any kernel may call.
#define LEAST(x, y) ((x) < (y) ? (x) : (y))
#define MOST(x, y) ((x) > (y) ? (x) : (y))

// These move an array of u32 to and from memory, 16 bytes at a time.
#define FETCH(words, count, from) \
  UNROLL for (int i = 0; i < count; i += 4) { \
    const uint4 four = ((GLOBAL uint4 *)(from))[i / 4]; \
    words[i] = four.x, words[i + 1] = four.y, words[i + 2] = four.z, words[i + 3] = four.w; \
  }
#define FLUSH(words, count, to) \
  UNROLL for (int i = 0; i < count; i += 4) { \
    uint4 four; \
    four.x = words[i], four.y = words[i + 1], four.z = words[i + 2], four.w = words[i + 3]; \
    ((GLOBAL uint4 *)(to))[i / 4] = four; \
  }

FUNCTION float from_bf16(u16 bits) { return as_float((u32)bits << 16); }
FUNCTION u16 to_bf16(float x) {
  const u32 bits = as_uint(x);
  return (u16)((x != x ? bits | 0x400000u : bits + 0x7fffu + (bits >> 16 & 1)) >> 16);
}

// Bits that a float drops leave a trace in its last one, so that rounding it again, to a 16-bit
// type, ends where a single rounding would.
FUNCTION float odd_float_of_u64(u64 x) {
  const int dropped = MOST(40 - (int)clz(x), 0);
  const u64 kept = x >> dropped << dropped;
  return (float)(kept | (u64)(kept != x) << dropped);
}
FUNCTION float odd_float_of_i64(i64 x) {
  const float size = odd_float_of_u64((u64)abs(x));
  return x < 0 ? -size : size;
}

// Unlike fmax and fmin, a NaN wins, and +0 is above -0.
FUNCTION float maximum_float(float x, float y) {
  return x == y ? as_float(as_uint(x) & as_uint(y)) : x > y || x != x ? x : y;
}
FUNCTION float minimum_float(float x, float y) {
  return x == y ? as_float(as_uint(x) | as_uint(y)) : x < y || x != x ? x : y;
}

// Some libraries stop one step short of 1, and GELU multiplies that step by its argument.
FUNCTION float tanh_float(float x) { return x > 9.1f ? 1.0f : x < -9.1f ? -1.0f : tanh(x); }

FUNCTION float tanh_gelu(float x) {
  return 0.5f * x * (1.0f + tanh_float(0.79788456f * (x + 0.044715f * x * x * x)));
}

FUNCTION float logistic_float(float x) {
  const float small = exp(-fabs(x));
  return (x < 0 ? small : 1.0f) / (1.0f + small);
}

FUNCTION u64 power_u64(u64 x, u64 y) {
  u64 power = 1;
  for (; y != 0; y >>= 1, x *= x)
    if (y & 1) power *= x;
  return power;
}

#ifdef HAS_F64
FUNCTION float odd_float_of_double(double x) {
  const float near = (float)x;
  if ((double)near == x || x != x) return near;
  return as_float((as_uint(near) - (fabs((double)near) > fabs(x))) | 1);
}

FUNCTION double maximum_double(double x, double y) {
  return x == y ? as_double(as_ulong(x) & as_ulong(y)) : x > y || x != x ? x : y;
}
FUNCTION double minimum_double(double x, double y) {
  return x == y ? as_double(as_ulong(x) | as_ulong(y)) : x < y || x != x ? x : y;
}

FUNCTION double tanh_double(double x) { return x > 19.1 ? 1.0 : x < -19.1 ? -1.0 : tanh(x); }

FUNCTION double logistic_double(double x) {
  const double small = exp(-fabs(x));
  return (x < 0 ? small : 1.0) / (1.0 + small);
}
#endif
