file(GLOB_RECURSE drivers CONFIGURE_DEPENDS cpu/*.c)
list(FILTER drivers EXCLUDE REGEX /cpu/isa/)
add_library(kerf_kernels STATIC vprogram.c ${drivers})
target_link_libraries(kerf_kernels PUBLIC kerf_graph)
add_subdirectory(gpu)

# Compiles the SOURCES of one build over the headers of the instruction set BASE.
function(kerf_isa_objects name base sources)
  add_library(kerf_kernels_${name} OBJECT ${sources})
  target_compile_definitions(kerf_kernels_${name} PRIVATE KERF_ISA_NAME=${name}
                             KERF_VEC_HEADER="kernels/cpu/isa/vec_${base}.h"
                             KERF_DOT_HEADER="kernels/cpu/isa/narrow/dot_${base}.h")
  target_compile_options(kerf_kernels_${name} PRIVATE -fno-math-errno -Wno-psabi ${ARGN})
  target_sources(kerf_kernels PRIVATE $<TARGET_OBJECTS:kerf_kernels_${name}>)
endfunction()

# Compiles cpu/isa/ into the table kerf_NAME_isa. Arguments: compiler options.
function(kerf_isa name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpu/isa/*.c)
  kerf_isa_objects(${name} ${name} "${sources}" ${ARGN})
endfunction()

# Compiles cpu/isa/narrow/ again, into the table kerf_BASE_NAME_narrow.
function(kerf_isa_extension base name)
  file(GLOB sources CONFIGURE_DEPENDS cpu/isa/narrow/*.c)
  kerf_isa_objects(${base}_${name} ${base} "${sources}" -DKERF_DOT_BYTES ${ARGN})
  target_compile_definitions(kerf_kernels PRIVATE KERF_EXTENSIONS)
endfunction()

if(KERF_SANITIZE)
  add_compile_definitions(KERF_SANITIZED)
endif()
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # Scheduling before registers are allocated interleaves the functions' long chains of FMAs, but
  # makes the microkernel spill. GCC's default is the opposite of what each needs on some target.
  set_source_files_properties(cpu/isa/function_loops.c PROPERTIES COMPILE_OPTIONS
                              "-fschedule-insns;-fsched-pressure")
  set_source_files_properties(cpu/isa/multiply.c PROPERTIES COMPILE_OPTIONS -fno-schedule-insns)
  # With a region for each loop, the allocator spills sums of the tiles that have two loops.
  set_source_files_properties(cpu/isa/narrow/tiles.c PROPERTIES COMPILE_OPTIONS
                              "-fno-schedule-insns;-fira-region=one")
  # These are interleaved by hand, which either of these passes would undo.
  set_source_files_properties(cpu/isa/idioms.c cpu/isa/attend.c PROPERTIES COMPILE_OPTIONS
                              "-fno-schedule-insns;-fno-tree-ter")
endif()

include(CheckCCompilerFlag)
kerf_isa(generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c)
  kerf_isa(avx2 ${avx2})
  kerf_isa(avx512 ${avx512})
  check_c_compiler_flag(-mavxvnni KERF_COMPILES_VNNI)  # The newest of these: GCC 11, clang 12.
  if(KERF_COMPILES_VNNI)
    kerf_isa_extension(avx2 vnni ${avx2} -mavxvnni)
    kerf_isa_extension(avx512 vnni ${avx512} -mavx512vnni)
    kerf_isa_extension(avx512 bf16 ${avx512} -mavx512vnni -mavx512bf16 -DKERF_DOT_BF16)
    kerf_isa_extension(avx512 amx ${avx512} -mavx512vnni -mavx512bf16 -mamx-tile -mamx-int8
                       -mamx-bf16 -DKERF_DOT_BF16 -DKERF_DOT_TILES)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  kerf_isa(neon)
  kerf_isa_extension(neon dot -march=armv8.2-a+dotprod)
  kerf_isa_extension(neon mmla -march=armv8.2-a+dotprod+i8mm+bf16 -DKERF_DOT_BF16 -DKERF_DOT_SQUARES)
endif()
