// Forming batches. Each shape needs an executable, so the shapes are few.
#ifndef KERF_JOBS_REPLICAS_SHAPES_H
#define KERF_JOBS_REPLICAS_SHAPES_H

#include "jobs/replicas/batch.h"

enum { KERF_MAX_BATCH_TOKENS = 1 << 17 };

typedef struct kerf_batch_limits {
  int max_tokens;    // Of a text.
  int batch_tokens;  // Of a batch with its padding, unless it is a single text.
  kerf_result_size result;
  int32_t pad_id;
  // The most rows of a packed batch: one, unless stages take the rows in turn. With 0 the batches
  // are padded to a few lengths instead.
  int packed_rows;
  bool is_for_gpus;  // They build kernels for each shape. Packed batches then have any rows.
} kerf_batch_limits;

// The room in a batch whose first text has so many tokens. Its `texts` and `tokens` are 0.
kerf_batch kerf_largest_shape(const kerf_batch_limits *limits, int tokens);
// Takes a batch out of a list that is not empty. The first sequence leads it, and the next that fit
// fill it. Where batches are padded, only those of one padded length fit together, so that a text's
// padding, which could change its rounding, depends on it alone.
kerf_batch kerf_form_batch(const kerf_batch_limits *limits, kerf_sequence **list);

// Over all shapes.
int kerf_most_texts(const kerf_batch_limits *limits);
int kerf_most_tokens(const kerf_batch_limits *limits);

#endif
