pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
kerf_layer(base Threads::Threads PkgConfig::XXHASH m ${CMAKE_DL_LIBS})
