find_package(GTest REQUIRED)

# Apart from the unit tests, so that the `threads` preset builds no more than these need.
add_executable(thread_tests threads_test.cpp)
target_link_libraries(thread_tests PRIVATE kerncheck::properties GTest::gmock GTest::gtest_main)
target_compile_definitions(thread_tests PRIVATE KERNCHECK_SUPPORT_DIR="${KERNCHECK_SUPPORT_DIR}")
target_compile_options(thread_tests PRIVATE -O0)
set_target_properties(thread_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(thread_tests kerncheck-worker selftest_module)

if(KERNCHECK_SANITIZE_THREADS)
  # GCC 12's runtime cannot start under the wider address randomization of newer kernels.
  set(launcher setarch -R)
endif()
add_test(NAME threads COMMAND ${launcher} $<TARGET_FILE:thread_tests>)
# A race in a worker then ends it, which the tests see as a crash.
set_tests_properties(threads PROPERTIES LABELS threads ENVIRONMENT TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0)
