// The work that one device does for a graph. The compiler lists it, and the planner times it.
#ifndef KERF_GRAPH_WORKLOAD_H
#define KERF_GRAPH_WORKLOAD_H

#include "graph/graph.h"

// What one rank does in a second, on all its threads, while the others are busy too.
typedef enum kerf_rate {
  KERF_RATE_MATMUL,  // These three count floating-point operations.
  KERF_RATE_CONVOLUTION,
  KERF_RATE_ATTENTION,
  KERF_RATE_VECTOR,    // Simple operations on one element.
  KERF_RATE_MEMORY,    // Bytes that are not in cache.
  KERF_RATE_LAUNCHES,  // Of kernels that have nothing to do.
  KERF_RATE_COUNT
} kerf_rate;

// Another rank is near if it is on the same host.
typedef enum kerf_link_reach { KERF_NEAR, KERF_FAR, KERF_REACH_COUNT } kerf_link_reach;

// One member's messages to other ranks, in one collective.
typedef struct kerf_traffic {
  double sent[KERF_REACH_COUNT], received[KERF_REACH_COUNT];  // In bytes.
  int messages;                                               // Sent or received.
  int rounds;  // 2 if some of what it sends has to arrive first; else 1.
} kerf_traffic;

typedef enum kerf_task_kind { KERF_TASK_KERNEL, KERF_TASK_START, KERF_TASK_WAIT } kerf_task_kind;

// A launch. Its figures are for one of its `trips`.
typedef struct kerf_timed_task {
  kerf_task_kind kind;
  const kerf_op *op;  // May be NULL for a kernel.
  double trips;
  // A kernel does `flops` at `rate`, padding included, and then its vector operations.
  kerf_rate rate;
  double flops, vector_ops;
  double weight_bytes, activation_bytes;  // That it touches.
  bool reuses_weights;                    // Each of its trips reads the same ones.
  // A start and its wait have the same, as do the other members' starts and waits.
  uint64_t meeting;
  int piece;  // Of a collective that is cut up.
  const kerf_traffic *traffic;
} kerf_timed_task;

// A device's graph, as the compiler would run it.
typedef struct kerf_workload {
  KERF_ARRAY(kerf_timed_task) tasks;
  size_t weight_bytes, activation_bytes;  // That it holds.
  double flops;                           // Of its contractions, without padding.
  KERF_ARRAY(const kerf_op *) host_ops;   // Those that its GPU has no kernel for.
} kerf_workload;

#endif
