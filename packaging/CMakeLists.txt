# The shared library, and all that is installed with it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The library exports the functions that the public headers declare, and nothing else.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/kerf/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
foreach(header ${headers})
  file(READ ${header} text)
  string(REGEX REPLACE "\nstatic inline" "\n " text "${text}")
  string(REGEX MATCHALL "\n[a-z][a-z0-9_ *]*[ *]kerf_[a-z0-9_]+\\(" declarations "${text}")
  list(TRANSFORM declarations REPLACE ".*[ *](kerf_[a-z0-9_]+)\\($" "\\1")
  list(APPEND exports ${declarations})
endforeach()
set(version_script ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
file(GENERATE OUTPUT ${version_script} CONTENT "{ global: ${exports}; local: *; };\n")
list(TRANSFORM exports PREPEND LINKER:--undefined=)

add_library(kerf_shared SHARED ${headers})
target_link_libraries(kerf_shared PRIVATE kerf_jobs)
target_link_options(kerf_shared PRIVATE ${exports} LINKER:--version-script=${version_script}
                    LINKER:--as-needed)
if(NOT KERF_SANITIZE)
  target_link_options(kerf_shared PRIVATE LINKER:--no-undefined)
endif()
target_include_directories(kerf_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(kerf_shared PROPERTIES
                      LINKER_LANGUAGE C LINK_DEPENDS ${version_script}
                      OUTPUT_NAME kerf EXPORT_NAME kerf LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# A cluster's MPI is seldom in the system's folders.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set_target_properties(kerf kerf_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

# The same targets as kerf-config.cmake gives, for a project that builds kerf inside itself.
add_library(kerf::kerf ALIAS kerf_shared)
add_executable(kerf::program ALIAS kerf)
target_link_libraries(kerf_shared INTERFACE $<BUILD_INTERFACE:MPI::MPI_C>)
include(kerf-fortran.cmake)
kerf_add_fortran(${PROJECT_SOURCE_DIR}/include/kerf/kerf.f90)

# The wheel holds the program, and beside the Python files the library and the headers that they read.
if(SKBUILD)
  set_property(TARGET kerf_shared PROPERTY VERSION)
  set_property(TARGET kerf_shared PROPERTY SOVERSION)
  install(TARGETS kerf_shared DESTINATION kerf COMPONENT python)
  install(TARGETS kerf DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  install(FILES ${headers} DESTINATION kerf/include COMPONENT python)
endif()

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kerf)
set_target_properties(kerf PROPERTIES EXPORT_NAME program)
install(TARGETS kerf kerf_shared EXPORT kerf-targets)
install(EXPORT kerf-targets NAMESPACE kerf:: DESTINATION ${cmake_folder})
install(PROGRAMS ${PROJECT_SOURCE_DIR}/scripts/kerf-mpirun TYPE BIN)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/kerf TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)

configure_package_config_file(kerf-config.cmake.in kerf-config.cmake
                              INSTALL_DESTINATION ${cmake_folder}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(kerf-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kerf-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/kerf-config-version.cmake kerf-fortran.cmake
        DESTINATION ${cmake_folder})

# Its paths start from the file itself, so that it suits any prefix.
file(RELATIVE_PATH includes_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(kerf.pc.in kerf.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kerf.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_executable(kerf_man_page EXCLUDE_FROM_ALL man_page.c)
target_link_libraries(kerf_man_page PRIVATE kerf_launch)
if(NOT CMAKE_CROSSCOMPILING AND NOT KERF_SANITIZE)
  add_custom_command(OUTPUT kerf.1 DEPENDS kerf_man_page kerf.1.in
                     COMMAND kerf_man_page ${CMAKE_CURRENT_SOURCE_DIR}/kerf.1.in kerf.1)
  add_custom_target(kerf_manual ALL DEPENDS kerf.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kerf.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(KERF_IS_TOP_LEVEL)
  include(deb.cmake)
endif()
