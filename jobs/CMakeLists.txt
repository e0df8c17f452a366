pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
kerf_layer(jobs kerf_runtime PkgConfig::MICROHTTPD)
