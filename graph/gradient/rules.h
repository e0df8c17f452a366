// The gradients that the rows of the op table name. Elementwise ops have formulas instead.
#ifndef KERF_GRAPH_GRADIENT_RULES_H
#define KERF_GRAPH_GRADIENT_RULES_H

struct kerf_backward;
typedef void kerf_gradient(const struct kerf_backward *k);

kerf_gradient kerf_formula_gradient;  // formula.c
// layout.c
kerf_gradient kerf_pass_gradient, kerf_broadcast_gradient, kerf_transpose_gradient,
    kerf_reverse_gradient, kerf_slice_gradient, kerf_pad_gradient, kerf_concatenate_gradient,
    kerf_dynamic_slice_gradient, kerf_update_gradient;
// indexing.c
kerf_gradient kerf_gather_gradient, kerf_scatter_gradient, kerf_sort_gradient, kerf_top_k_gradient;
kerf_gradient kerf_dot_gradient, kerf_convolution_gradient;  // products.c
// reductions.c
kerf_gradient kerf_reduce_gradient, kerf_combine_gradient, kerf_window_gradient, kerf_pool_gradient,
    kerf_map_gradient, kerf_softmax_gradient, kerf_norm_gradient, kerf_scan_gradient,
    kerf_decomposed_gradient;
kerf_gradient kerf_while_gradient, kerf_case_gradient;  // control.c

#endif
