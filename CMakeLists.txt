cmake_minimum_required(VERSION 3.16)
project(kerf VERSION 0.1.0 LANGUAGES C)

# False inside another project, as under FetchContent.
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" KERF_IS_TOP_LEVEL)
option(KERF_TESTS "Build the tests, if CUnit is there" ${KERF_IS_TOP_LEVEL})
option(KERF_WERROR "Make warnings errors" OFF)
set(KERF_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  if(KERF_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  else()
    add_compile_options(-O2)
  endif()
endif()
if(NOT KERF_IS_TOP_LEVEL)
  # Simulation codes are often built with -Ofast, and kerf counts on infinities and NaNs.
  add_compile_options(-fno-fast-math)
endif()
# Assertions guard kerf's own invariants outside the hot loops, so every build keeps them.
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE KERF_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers -ffp-contract=off -fno-semantic-interposition)
if(KERF_WERROR)
  add_compile_options(-Werror)
endif()
if(KERF_SANITIZE)
  add_compile_options(-fsanitize=${KERF_SANITIZE} -fno-sanitize-recover=all -g -O1
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${KERF_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)

# Makes the static library kerf_NAME of every source under the current folder.
function(kerf_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(kerf_${name} STATIC ${sources})
  target_link_libraries(kerf_${name} PUBLIC ${ARGN})
endfunction()

if(KERF_TESTS)
  enable_testing()
endif()
foreach(folder base graph formats partitioner comm kernels compiler backends runtime jobs launch
               packaging)
  add_subdirectory(${folder})
endforeach()
if(KERF_IS_TOP_LEVEL)
  add_subdirectory(bench)
endif()
add_subdirectory(tests)
