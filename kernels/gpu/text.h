// The files of text/, which the build makes into strings.
#ifndef KERF_KERNELS_GPU_TEXT_H
#define KERF_KERNELS_GPU_TEXT_H

// What every program starts with.
extern const char kerf_gpu_dialect_text[], kerf_gpu_scalars_text[], kerf_gpu_special_text[],
    kerf_gpu_random_text[];
// Parts of kernels, with holes for KERF_GPU_FILL.
extern const char kerf_gpu_across_text[], kerf_gpu_attention_text[], kerf_gpu_table_text[],
    kerf_gpu_depthwise_text[], kerf_gpu_fold_text[], kerf_gpu_product_text[],
    kerf_gpu_strips_text[], kerf_gpu_tile_text[], kerf_gpu_transpose_text[];

#endif
