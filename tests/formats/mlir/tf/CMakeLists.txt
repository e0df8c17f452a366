kerf_unit_tests(kerf_test_runtime kerf_test_mlir)

# ThreadSanitizer cannot see how MPI orders its own threads.
if(NOT KERF_SANITIZE MATCHES thread)
  add_test(NAME formats/mlir/tf/ranks COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/ranks_test.sh $<TARGET_FILE:kerf>)
  set_tests_properties(formats/mlir/tf/ranks PROPERTIES LABELS cli SKIP_RETURN_CODE 77 TIMEOUT 300)
endif()
