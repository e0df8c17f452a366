kerf_unit_tests(kerf_jobs)

add_executable(jobs_predict programs/predict.c)
target_link_libraries(jobs_predict PRIVATE kerf_jobs)
# ThreadSanitizer cannot see how MPI orders its own threads.
if(NOT KERF_SANITIZE MATCHES thread)
  add_test(NAME jobs/predict COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/predict_test.sh
                                     $<TARGET_FILE:kerf> $<TARGET_FILE:jobs_predict>)
  set_tests_properties(jobs/predict PROPERTIES LABELS mpi SKIP_RETURN_CODE 77 TIMEOUT 300)
endif()
