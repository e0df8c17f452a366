kerf_layer(compiler kerf_graph kerf_comm kerf_kernels kerf_base)
