pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(UNICODE REQUIRED IMPORTED_TARGET libutf8proc libpcre2-8)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(NANOPB_LIBRARY protobuf-nanopb REQUIRED)
pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET nettle)
# Only its headers: the library is opened when the hub is first asked.
pkg_check_modules(CURL REQUIRED libcurl)
kerf_layer(formats kerf_graph kerf_base PkgConfig::JANSSON PkgConfig::ZLIB PkgConfig::UNICODE
           PkgConfig::NETTLE ${CSV_LIBRARY} ${NANOPB_LIBRARY})
target_include_directories(kerf_formats PRIVATE ${CURL_INCLUDE_DIRS})
