kerf_unit_tests(kerf_launch)

add_executable(mock_hub programs/mock_hub.c)
add_executable(split_case programs/split_case.c)
target_link_libraries(split_case PRIVATE kerf_formats)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS *_test.sh)
foreach(script ${scripts})
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${script})
  string(REPLACE "_test.sh" "" name ${name})
  # ThreadSanitizer cannot see how MPI orders its own threads.
  if(NOT (name MATCHES "^ranks" AND KERF_SANITIZE MATCHES thread))
    add_test(NAME launch/${name} COMMAND bash ${script} $<TARGET_FILE:kerf>)
    set_tests_properties(launch/${name} PROPERTIES LABELS cli SKIP_RETURN_CODE 77 TIMEOUT 300)
  endif()
endforeach()
