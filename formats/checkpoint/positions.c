#include "formats/checkpoint/positions.h"

#include "graph/nn/nn.h"

kerf_value *kerf_positions_past_padding(kerf_builder *b, kerf_value *ids, int32_t pad_id) {
  const int64_t *dims = ids->type.shape.dims;
  kerf_value *counts = kerf_build_convert(b, kerf_nn_compare(b, ids, KERF_NE, pad_id), KERF_F32);
  kerf_type pairs = {KERF_F32, KERF_SHAPE(dims[0], dims[1], dims[1])};
  kerf_value *own = kerf_build_iota(b, &pairs, 1);
  kerf_value *is_before = kerf_build_compare(b, KERF_GE, own, kerf_build_iota(b, &pairs, 2));
  kerf_value *others = kerf_build_broadcast(b, counts, pairs.shape, KERF_LIST(0, 2));
  others = kerf_build_select(b, is_before, others, kerf_build_splat(b, &pairs, 0));
  kerf_value *running = kerf_build_combine(b, KERF_OP_ADD, others, KERF_LIST(2));
  running = kerf_build_binary(b, KERF_OP_MULTIPLY, running, counts);
  return kerf_build_convert(b, kerf_build_with(b, KERF_OP_ADD, running, pad_id), KERF_I32);
}

// Each direction has half of the buckets: eight of one distance each, then two for each doubling.
static int32_t bucket_of(int64_t query, int64_t key) {
  int64_t distance = key > query ? key - query : query - key;
  int32_t bucket = (int32_t)kerf_min(distance, 8);
  for (int64_t square = 128; bucket < 15 && square <= distance * distance; square *= 2) bucket++;
  return bucket + (key > query ? KERF_DISTANCE_BUCKETS / 2 : 0);
}

kerf_value *kerf_distance_bias(kerf_builder *b, kerf_value *table, int64_t length) {
  int32_t *buckets = KERF_NEW(b->graph->arena, int32_t, length * length);
  for (int64_t query = 0; query < length; query++)
    for (int64_t key = 0; key < length; key++)
      buckets[query * length + key] = bucket_of(query, key);
  kerf_value *indices =
      kerf_build_constant(b, &(kerf_tensor){{KERF_I32, KERF_SHAPE(length, length)}, buckets});
  kerf_value *bias = kerf_build_take(b, kerf_build_convert(b, table, KERF_F32), indices);
  return kerf_build_transpose(b, bias, KERF_LIST(2, 0, 1));
}
