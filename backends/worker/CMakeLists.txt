# What the plugin host shares with the harness. It is apart so that no worker loads the libraries that read symbols.
kerncheck_library(protocol SOURCES posix.cpp protocol.cpp series.cpp timing_order.cpp USES kerncheck::records)

kerncheck_library(passes SOURCES passes/batch.cpp passes/runner.cpp USES kerncheck::protocol)

kerncheck_library(backend
  SOURCES arena.cpp arena_layout.cpp backend.cpp descendants.cpp locate.cpp sparse_strides.cpp stall_meter.cpp
          case_requests.cpp device_calls.cpp stray_access.cpp tables.cpp
          child_io.cpp debugger_session.cpp debugging_tools.cpp worker_process.cpp
          crash/crash_watch.cpp crash/elf_file.cpp crash/sanitizer_report.cpp crash/sanitizer_runtime.cpp
          crash/stacks.cpp crash/symbols.cpp call_limits.cpp
  USES kerncheck::passes kerncheck::reports ${LIBDW} ${LIBELF} ${CMAKE_DL_LIBS})
target_include_directories(kerncheck_backend SYSTEM PRIVATE ${LIBDW_INCLUDE_DIR})

set(guard_pages_sources host/guard_pages.cpp host/page_faults.cpp host/poisoned_guards.cpp host/stack_dump.cpp)
add_executable(kerncheck-worker ${guard_pages_sources}
  host/call_memory.cpp host/debugger_hook.cpp host/device_pages.cpp host/device_series.cpp host/plugin_call.cpp
  host/plugin_host.cpp host/scattered_heap.cpp host/series_calls.cpp host/shared_library.cpp host/staging.cpp
  host/thread_start.cpp host/worker_main.cpp)
target_link_libraries(kerncheck-worker PRIVATE kerncheck::protocol kerncheck::headers ${CMAKE_DL_LIBS})
target_link_options(kerncheck-worker
  PRIVATE LINKER:--export-dynamic-symbol=pthread_create LINKER:--export-dynamic-symbol=kerncheck_plugin_*)
set_target_properties(kerncheck-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KERNCHECK_SUPPORT_DIR})

kerncheck_module(guard-pages SOURCES ${guard_pages_sources} host/guarded_heap.cpp USES ${CMAKE_DL_LIBS})
# It takes only constants from the project's headers, and must not bring the C++ runtime into another language's process.
target_include_directories(guard-pages_module PRIVATE $<TARGET_PROPERTY:kerncheck_core,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(guard-pages_module PRIVATE -fno-exceptions)
target_link_options(guard-pages_module PRIVATE LINKER:--as-needed)
add_dependencies(kerncheck-worker guard-pages_module)
