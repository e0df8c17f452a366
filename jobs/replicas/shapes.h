// The shapes that batches may have. Each needs an executable, so they are few.
#ifndef KERF_JOBS_REPLICAS_SHAPES_H
#define KERF_JOBS_REPLICAS_SHAPES_H

#include "jobs/replicas/batch.h"

enum { KERF_MAX_LENGTH_CLASSES = 256, KERF_MAX_BATCH_TOKENS = 1 << 17 };

typedef struct kerf_batch_limits {
  int max_tokens;    // Of a text.
  int batch_tokens;  // Of a batch with its padding, unless it is a single text.
  kerf_result_size result;
  int32_t pad_id;
  bool is_coarse;  // Far fewer shapes, and more padding: a GPU builds kernels for each shape.
} kerf_batch_limits;

// Texts of one class are padded to one length. Classes count from 0, shortest first.
int kerf_length_class(const kerf_batch_limits *limits, int tokens);
int kerf_class_count(const kerf_batch_limits *limits);
int kerf_class_length(const kerf_batch_limits *limits, int length_class);
// The rows of a batch of that class when `available` texts wait, which is at least one. Only a
// coarse batch has more rows than that.
int kerf_class_rows(const kerf_batch_limits *limits, int length_class, int available);

// Over all shapes.
int kerf_most_rows(const kerf_batch_limits *limits);
int kerf_most_tokens(const kerf_batch_limits *limits);
int kerf_shape_total(const kerf_batch_limits *limits);

#endif
