add_compile_definitions(KERF_OCLGRIND_ICD="/usr/lib/oclgrind/liboclgrind-rt-icd.so")
kerf_unit_tests(kerf_runtime kerf_test_graph kerf_test_kernels)

# Runs the named programs again, for a target of trial.h.
function(kerf_kernel_trials target)
  foreach(name ${ARGN})
    add_test(NAME kernels/gpu/${name}_${target} COMMAND gpu_${name}_test)
    set_tests_properties(
      kernels/gpu/${name}_${target} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT
      "KERF_TEST_TARGET=${target};XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache")
  endforeach()
endfunction()
kerf_kernel_trials(oclgrind element op product vprogram)
kerf_kernel_trials(nvrtc element models op product vprogram)
