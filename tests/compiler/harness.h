// Builds layers, and runs graphs on the engine and on the reference. All is in `test_arena`.
#ifndef KERF_TESTS_COMPILER_HARNESS_H
#define KERF_TESTS_COMPILER_HARNESS_H

#include "graph/build.h"
#include "runtime/execute/engine.h"
#include "tests/support/test.h"

// Layers in f32, with seeded weights. Each works on the last dimension.
kerf_value *layer_input(kerf_builder *b, kerf_shape shape);
kerf_value *layer_weight(kerf_builder *b, kerf_shape shape);
kerf_value *layer_per_feature(kerf_builder *b, kerf_opcode code, kerf_value *x);
kerf_value *layer_dense(kerf_builder *b, kerf_value *x, int64_t features);
kerf_value *layer_softmax(kerf_builder *b, kerf_value *x);
kerf_value *layer_norm(kerf_builder *b, kerf_value *x);
// On batch x sequence x width. With `values_first` the second product is spelled as JAX does.
kerf_value *layer_encoder(kerf_builder *b, kerf_value *x, int64_t heads, bool values_first);

// Ends the builder's graph with `result`, and simplifies it.
kerf_graph *finish_graph(kerf_builder *b, kerf_value *result);

kerf_cpu cpu_with(kerf_pool *pool);
kerf_tensor *random_args(const kerf_graph *graph);
kerf_tensor *blank_results(const kerf_graph *graph);
kerf_tensor *reference_results(const kerf_graph *graph, const kerf_tensor *args);
// Any thread may call this. `graph` has the types of `args` and `results`, or none on another rank.
kerf_status run_on_engine(const kerf_engine_options *options, const kerf_graph *graph,
                          const kerf_tensor *args, const kerf_tensor *results);
kerf_tensor *results_at(kerf_arithmetic precision, const kerf_cpu *cpu, const kerf_graph *graph,
                        const kerf_tensor *args);
kerf_tensor *engine_results(const kerf_cpu *cpu, const kerf_graph *graph, const kerf_tensor *args);
// Whether `got` is within 1e-5 of the largest wanted value: some tens of f32 roundings.
bool is_close(const kerf_tensor *got, const kerf_tensor *want);

// Checks `simplified` on the engine against the builder's own graph on the reference.
void expect_reference_answer(const kerf_builder *b, const kerf_graph *simplified);
// The names of the graph's launches: "matmul vector".
const char *launch_names(const kerf_graph *graph);

#endif
