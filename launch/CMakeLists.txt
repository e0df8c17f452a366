# All but main is a library, so that unit tests can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(kerf_launch STATIC ${sources})
target_link_libraries(kerf_launch PUBLIC kerf_jobs)

add_executable(kerf main.c)
target_link_libraries(kerf PRIVATE kerf_launch)
set_target_properties(kerf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
