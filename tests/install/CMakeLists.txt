# These are built again, outside this tree, against the installed copy. The targets are for linters.
add_executable(install_stencil EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/stencil/stencil.c)
target_link_libraries(install_stencil PRIVATE kerf::kerf m)
add_executable(install_embed EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/embed.c)
target_link_libraries(install_embed PRIVATE kerf::kerf)

foreach(name alone guest)
  add_executable(install_${name} EXCLUDE_FROM_ALL ${name}.c)
  target_link_libraries(install_${name} PRIVATE kerf::kerf)
endforeach()

if(NOT KERF_SANITIZE)
  foreach(name library fortran)
    add_test(NAME install/${name}
             COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh ${PROJECT_BINARY_DIR})
    set_tests_properties(install/${name} PROPERTIES LABELS install SKIP_RETURN_CODE 77 TIMEOUT 600
                         RESOURCE_LOCK install_manifest)
  endforeach()
endif()
