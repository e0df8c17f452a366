#include "jobs/train/order.h"

#include "base/random.h"

enum { ROUNDS = 8, FEWEST_HALF_BITS = 2 };

// A Feistel network, which permutes the numbers of twice `half_bits` bits.
static uint64_t permute(uint64_t number, int half_bits, uint64_t key) {
  uint64_t mask = (UINT64_C(1) << half_bits) - 1, left = number >> half_bits, right = number & mask;
  kerf_random round_keys = {key};
  for (int round = 0; round < ROUNDS; round++) {
    uint64_t mixed = left ^ kerf_random_bits(&(kerf_random){kerf_random_bits(&round_keys) ^ right});
    left = right;
    right = mixed & mask;
  }
  return left << half_bits | right;
}

int64_t kerf_example_at(const kerf_order *order, int64_t position) {
  uint64_t count = order->count, example = (uint64_t)position % count;
  if (!order->is_shuffled) return (int64_t)example;
  uint64_t pass = (uint64_t)position / count;
  uint64_t key =
      kerf_random_bits(&(kerf_random){kerf_random_bits(&(kerf_random){order->seed}) ^ pass});
  int half_bits = FEWEST_HALF_BITS;
  while (UINT64_C(1) << 2 * half_bits < count) half_bits++;
  // Following the permutation's cycle until it is back in range permutes the range.
  do example = permute(example, half_bits, key);
  while (example >= count);
  return (int64_t)example;
}
