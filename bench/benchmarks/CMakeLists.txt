if(KERNCHECK_CPU)
  kerncheck_module(bare_onednn SOURCES bare_onednn.cpp USES kerncheck::headers ${ONEDNN_LIBRARY}
                   DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(bare_onednn_module SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
endif()
kerncheck_module(slowed SOURCES slowed.c USES kerncheck::headers ${CMAKE_DL_LIBS} DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(benchmark_parts parts.cpp)
target_link_libraries(benchmark_parts PRIVATE kerncheck::properties benchmark::benchmark_main)
set_target_properties(benchmark_parts PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
