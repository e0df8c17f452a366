pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.1)
kerf_layer(runtime kerf_backends kerf_formats kerf_partitioner kerf_graph kerf_comm kerf_kernels kerf_base
           PkgConfig::HWLOC)
