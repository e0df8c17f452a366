kerf_unit_tests(kerf_comm)

add_executable(comm_ranks programs/ranks.c ${PROJECT_SOURCE_DIR}/launch/mpi_job.c)
target_link_libraries(comm_ranks PRIVATE kerf_test_comm)

# ThreadSanitizer cannot see how MPI orders its own threads.
if(NOT KERF_SANITIZE MATCHES thread)
  foreach(group conformance libfabric errors silence ending launcher slowness)
    add_test(NAME comm/job_${group}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/job_test.sh $<TARGET_FILE:comm_ranks> ${group})
    set_tests_properties(comm/job_${group} PROPERTIES LABELS mpi SKIP_RETURN_CODE 77 TIMEOUT 300)
  endforeach()
endif()
