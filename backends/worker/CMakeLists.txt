kerncheck_library(backend
  SOURCES arena.cpp backend.cpp descendants.cpp locate.cpp posix.cpp protocol.cpp stall_meter.cpp tables.cpp
          timing_order.cpp worker_process.cpp
  USES kerncheck::records)

add_executable(kerncheck-worker
  host/call_memory.cpp host/plugin_call.cpp host/plugin_host.cpp host/scattered_heap.cpp host/worker_main.cpp)
target_link_libraries(kerncheck-worker PRIVATE kerncheck::backend kerncheck::headers ${CMAKE_DL_LIBS})
set_target_properties(kerncheck-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KERNCHECK_SUPPORT_DIR})
