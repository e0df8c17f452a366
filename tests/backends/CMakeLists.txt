# The double of CUDA, under all the names that kerf looks for. double.h says what the versions mean.
file(GLOB sources CONFIGURE_DEPENDS double/*.c)
set(double ${CMAKE_CURRENT_BINARY_DIR}/double)
add_library(kerf_cuda_double SHARED ${sources})
target_link_libraries(kerf_cuda_double PRIVATE kerf_runtime)
target_link_options(kerf_cuda_double PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(kerf_cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                                  LIBRARY_OUTPUT_DIRECTORY ${double})
file(MAKE_DIRECTORY ${double})
foreach(name nvrtc.so.99 cublas.so.99 cublasLt.so.99 cudnn.so.9 nvrtc.so.95)
  file(CREATE_LINK libcuda.so.1 ${double}/lib${name} SYMBOLIC)
endforeach()

target_compile_definitions(kerf_cuda_double PRIVATE OLD_TOOLKIT=0)

# An older toolkit, off the loader's path. Its builtins need only be a library of that name.
add_library(kerf_old_nvrtc SHARED double/toolkit.c)
add_library(kerf_old_builtins SHARED ${PROJECT_SOURCE_DIR}/base/modes.c)
target_compile_definitions(kerf_old_nvrtc PRIVATE OLD_TOOLKIT=1)
target_link_libraries(kerf_old_nvrtc PRIVATE kerf_cuda_double kerf_runtime)
target_link_options(kerf_old_nvrtc PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic)
set_target_properties(kerf_old_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 98)
set_target_properties(kerf_old_builtins PROPERTIES OUTPUT_NAME nvrtc-builtins SOVERSION 98.0)
set_target_properties(kerf_old_nvrtc kerf_old_builtins
                      PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${double}/old/lib)

kerf_unit_tests(kerf_runtime kerf_test_compiler kerf_test_runtime)
target_link_libraries(backends_cuda_test PRIVATE kerf_cuda_double)
find_path(KERF_CUDA_HEADERS nvrtc.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(KERF_CUDA_HEADERS)
  target_include_directories(backends_headers_test SYSTEM PRIVATE ${KERF_CUDA_HEADERS})
endif()

# NVIDIA's libraries keep memory until the process ends.
set_tests_properties(backends/headers backends/libraries PROPERTIES LABELS gpu)

# A driver for planning alone. The stub is renamed, so that it can be a dependency of its namesake.
find_file(KERF_CUDA_STUB libcuda.so HINTS ENV CUDA_HOME /usr/local/cuda
          PATH_SUFFIXES lib64/stubs lib/stubs NO_DEFAULT_PATH)
if(KERF_CUDA_STUB)
  set(no_gpu ${CMAKE_CURRENT_BINARY_DIR}/no_gpu)
  file(MAKE_DIRECTORY ${no_gpu})
  execute_process(COMMAND sed "s/libcuda\\.so\\.1/libstub.so.1/" ${KERF_CUDA_STUB}
                  OUTPUT_FILE ${no_gpu}/libstub.so.1)
  add_library(kerf_no_gpu SHARED no_gpu/driver.c)
  target_link_libraries(kerf_no_gpu PRIVATE -Wl,--no-as-needed ${no_gpu}/libstub.so.1)
  set_target_properties(kerf_no_gpu PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                               LIBRARY_OUTPUT_DIRECTORY ${no_gpu})
  set_tests_properties(backends/libraries PROPERTIES ENVIRONMENT "LD_LIBRARY_PATH=${no_gpu}")
  target_compile_definitions(backends_libraries_test PRIVATE HAS_DRIVER_STUB)
endif()

set(cache XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)
set_tests_properties(backends/cuda PROPERTIES ENVIRONMENT "LD_LIBRARY_PATH=${double}")

# These compile kernels, and are not for sanitizers. gpu.h says what the target means.
add_test(NAME backends/device_opencl COMMAND backends_device_test)
add_test(NAME backends/device_double COMMAND backends_device_test)
add_test(NAME backends/halves_opencl COMMAND backends_halves_test)
set_tests_properties(backends/device_opencl backends/device_double backends/graphs backends/halves
                     backends/halves_opencl
                     PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 TIMEOUT 900)
set_tests_properties(backends/device_opencl backends/halves_opencl
                     PROPERTIES ENVIRONMENT "${cache};KERF_TEST_TARGET=opencl")
set_tests_properties(backends/device_double backends/graphs backends/halves
                     PROPERTIES ENVIRONMENT "${cache};KERF_TEST_TARGET=cuda;LD_LIBRARY_PATH=${double}")

foreach(name models errors texts)
  add_test(NAME backends/${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh
                                    $<TARGET_FILE:kerf> ${double})
  set_tests_properties(backends/${name} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 TIMEOUT 1800 ENVIRONMENT
                                              POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache/pocl)
endforeach()
