// Top-k, and so sorting. Elements become unsigned keys, of which the smallest are wanted. Those
// that beat the k-th best so far are collected, and whenever the room is full, are sorted and cut
// to k.
#include <string.h>

#include "graph/ops/common/elementwise.h"
#include "kernels/cpu/split.h"

enum {
  MOST_MERGED = 400,
  MOST_RANKED = 12,  // So few are sorted by counting, for each, those that come before it.
  SPARE_ROOM = 24,
  FEWEST_FOR_WIDE_DIGITS = 2048,
  NARROW_DIGIT = 8,
  WIDE_DIGIT = 11
};

typedef struct __attribute__((packed, aligned(4))) entry {
  uint64_t key;
  int32_t index;
} entry;

typedef struct top_k_kernel {
  kerf_split split;
  kerf_top_k spec;
  int64_t room;
  uint64_t flip,
      flip_negative;  // A key is the bits XOR the first, and XOR both if the top bit is set.
} top_k_kernel;

static void sort_by_ranks(const entry *from, entry *to, int64_t count) {
  uint64_t keys[MOST_RANKED];
  for (int64_t i = 0; i < count; i++) keys[i] = from[i].key;
  uint32_t taken = 0;  // A bit for each rank. Equal keys take the free ones in turn.
  for (int64_t i = 0; i < count; i++) {
    int rank = 0;
    for (int64_t j = 0; j < count; j++) rank += keys[j] < keys[i];
    rank += __builtin_ctz(~taken >> rank);
    taken |= 1U << rank;
    to[rank] = (entry){keys[i], from[i].index};
  }
}

static void sort_by_digit(const entry *from, entry *to, int64_t count, int shift, int bits) {
  int32_t starts[1 << WIDE_DIGIT];
  const uint64_t mask = (UINT64_C(1) << bits) - 1;
  memset(starts, 0, sizeof *starts << bits);
  for (int64_t i = 0; i < count; i++) starts[from[i].key >> shift & mask]++;
  for (int32_t digit = 0, total = 0; digit < 1 << bits; digit++) {
    total += starts[digit];
    starts[digit] = total - starts[digit];
  }
  for (int64_t i = 0; i < count; i++) to[starts[from[i].key >> shift & mask]++] = from[i];
}

static void swap(entry *both[2]) {
  entry *first = both[0];
  both[0] = both[1];
  both[1] = first;
}

static void merge(const entry *from, entry *to, int64_t middle, int64_t count) {
  const entry *left = from, *right = from + middle;
  while (left < from + middle && right < from + count) {
    bool right_first = right->key < left->key;
    *to++ = *(right_first ? right : left);
    right += right_first;
    left += !right_first;
  }
  while (left < from + middle) *to++ = *left++;
  while (right < from + count) *to++ = *right++;
}

static void sort_by_merging(entry *both[2], int64_t count) {
  int64_t run = count;
  while (run > MOST_RANKED) run = kerf_ceil_div(run, 2);
  for (int64_t at = 0; at < count; at += run)
    sort_by_ranks(both[0] + at, both[1] + at, kerf_min(run, count - at));
  for (swap(both); run < count; run *= 2, swap(both))
    for (int64_t at = 0; at < count; at += 2 * run)
      merge(both[0] + at, both[1] + at, kerf_min(run, count - at), kerf_min(2 * run, count - at));
}

// A stable sort of `both[0]`, with `both[1]` as spare; the two may change places. It goes digit by
// digit over the highest bits that differ, and then sorts each run that those leave tied.
static void sort_entries(entry *both[2], int64_t count) {
  if (count <= MOST_MERGED) {
    sort_by_merging(both, count);
    return;
  }
  uint64_t differing = 0;
  for (int64_t i = 1; i < count; i++) differing |= both[0][i].key ^ both[0][0].key;
  if (!differing) return;
  int bits = count < FEWEST_FOR_WIDE_DIGITS ? NARROW_DIGIT : WIDE_DIGIT;
  int top = 64 - __builtin_clzll(differing), lowest = __builtin_ctzll(differing);
  int bottom = (int)kerf_max(lowest, top - 3 * bits);
  for (int shift = bottom; shift < top; shift += bits) {
    sort_by_digit(both[0], both[1], count, shift, bits);
    swap(both);
  }
  for (int64_t first = 0, end = 1; bottom > lowest && first < count; first = end++) {
    while (end < count && both[0][end].key >> bottom == both[0][first].key >> bottom) end++;
    if (end - first < 2) continue;
    entry *run[] = {both[0] + first, both[1] + first};
    sort_entries(run, end - first);
    if (run[0] != both[0] + first) memcpy(both[0] + first, run[0], (end - first) * sizeof(entry));
  }
}

// The machine is little-endian.
static inline __attribute__((always_inline)) void take_rows(const kerf_share *share, int64_t size) {
  const top_k_kernel *self = share->plan;
  const int64_t columns = self->spec.columns, k = self->spec.k, room = self->room;
  const uint64_t flip = self->flip, flip_negative = self->flip_negative;
  for (int64_t row = share->first; row < share->end; row++) {
    const char *in = (const char *)share->buffers[0] + row * columns * size;
    entry *both[] = {(entry *)share->scratch, (entry *)share->scratch + room};
    uint64_t worst = UINT64_MAX;  // That may still be wanted.
    int64_t count = 0;
    for (int64_t i = 0; i < columns; i++) {
      uint64_t bits = 0;
      memcpy(&bits, in + i * size, size);
      uint64_t key = bits ^ flip ^ (-(bits >> (8 * size - 1)) & flip_negative);
      if (key > worst) continue;
      if (count == room) {
        sort_entries(both, count);
        count = k;
        if (both[0][k - 1].key == 0) break;
        worst = both[0][k - 1].key - 1;
      }
      both[0][count++] = (entry){key, (int32_t)i};
    }
    sort_entries(both, count);
    for (int64_t i = 0; i < k; i++) {
      int32_t index = both[0][i].index;
      memcpy((char *)share->buffers[1] + (row * k + i) * size, in + index * size, size);
      memcpy((char *)share->buffers[2] + (row * k + i) * sizeof index, &index, sizeof index);
    }
  }
}

static void take_top(const kerf_share *share) {
  switch (kerf_dtype_size(((const top_k_kernel *)share->plan)->spec.dtype)) {
    case 1: take_rows(share, 1); break;
    case 2: take_rows(share, 2); break;
    case 4: take_rows(share, 4); break;
    default: take_rows(share, 8); break;
  }
}

const kerf_kernel *kerf_plan_top_k(const kerf_cpu *cpu, kerf_arena *arena,
                                   const kerf_top_k *top_k) {
  top_k_kernel *self = KERF_NEW(arena, top_k_kernel, 1);
  uint64_t sign = UINT64_C(1) << (kerf_dtype_bits(top_k->dtype) - 1);
  bool is_float = kerf_dtype_is_float(top_k->dtype);
  self->spec = *top_k;
  self->room = kerf_min(top_k->columns, 2 * top_k->k + kerf_min(SPARE_ROOM, 4 * top_k->k));
  self->flip = is_float || kerf_dtype_is_signed(top_k->dtype) ? sign : 0;
  if (top_k->largest) self->flip ^= sign | (sign - 1);
  self->flip_negative = is_float ? sign - 1 : 0;
  double row_ns = (double)top_k->columns + 15 * (double)self->room;
  return kerf_split_work(
      &self->split, cpu,
      (kerf_cpu_work){take_top, top_k->rows, row_ns, 2 * self->room * sizeof(entry)});
}
