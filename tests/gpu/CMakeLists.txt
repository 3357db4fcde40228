find_package(GTest REQUIRED)
find_program(KERNCHECK_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

# The stand-in and the plugins made for it lie here, away from what is installed.
set(gpu_test_dir ${CMAKE_CURRENT_BINARY_DIR}/lib)
set(on_stand_in ENVIRONMENT LD_PRELOAD=${gpu_test_dir}/stand-in.so)
add_subdirectory(stand_in)

function(gpu_test_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_USES} GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# These hold on any GPU, and go into the bundle.
gpu_test_executable(gpu_tests
  SOURCES cublas_test.cpp cuda_backend_test.cpp device_call.cpp event_timer_test.cpp for_each_test.cpp large_tensor_test.cpp
          ${PROJECT_SOURCE_DIR}/gpu/cuda_memory.cpp ${PROJECT_SOURCE_DIR}/gpu/virtual_memory.cpp
  USES kerncheck::cuda kerncheck::reference)
add_test(NAME gpu.backend_on_stand_in COMMAND gpu_tests)

gpu_test_executable(stand_in_tests
  SOURCES stand_in_cublas_test.cpp stand_in_test.cpp USES kerncheck::cudnn CUDA::cublasLt CUDA::cudart CUDA::cufft)
add_test(NAME gpu.stand_in COMMAND stand_in_tests)
set_tests_properties(gpu.backend_on_stand_in gpu.stand_in PROPERTIES ${on_stand_in})

# The cutlass backend with host loops in place of its kernels, so that it needs neither a GPU nor CUTLASS.
kerncheck_library(host_launcher SOURCES host_launcher.cpp USES kerncheck::stand_in_convolution kerncheck::device)
kerncheck_module(cutlass-on-host USES kerncheck_cutlass_backend kerncheck::host_launcher DIRECTORY ${gpu_test_dir})

add_library(cutlass_selection OBJECT cutlass_selection_test.cpp)
target_link_libraries(cutlass_selection PUBLIC kerncheck::lowering GTest::gmock)
gpu_test_executable(cutlass_host_tests USES cutlass_selection kerncheck_cutlass_backend kerncheck::host_launcher)
add_test(NAME gpu.cutlass_selection COMMAND cutlass_host_tests)
if(TARGET kerncheck_cutlass_kernels)
  # The same tests, on CUTLASS's own can_implement. ci/gpu-checks builds and runs them.
  gpu_test_executable(cutlass_tests USES cutlass_selection kerncheck_cutlass_backend kerncheck_cutlass_kernels)
  set_target_properties(cutlass_tests PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

kerncheck_module(reads-past-end SOURCES reads_past_end.cpp USES kerncheck::headers CUDA::cudart DIRECTORY ${gpu_test_dir})
kerncheck_module(slips-in-series SOURCES slips_in_series.cpp USES kerncheck::headers CUDA::cudart DIRECTORY ${gpu_test_dir})
kerncheck_module(device-copy SOURCES device_copy.cpp USES kerncheck::headers CUDA::cudart DIRECTORY ${gpu_test_dir})
kerncheck_module(packed-weight SOURCES packed_weight.cpp USES kerncheck::headers CUDA::cudart DIRECTORY ${gpu_test_dir})

# A copy of the cuda backend with slips planted in it.
set(glue ${PROJECT_SOURCE_DIR}/gpu/cuda_plugin.cpp)
foreach(target kerncheck_cuda kerncheck_lowering)
  get_target_property(sources ${target} SOURCES)
  get_target_property(directory ${target} SOURCE_DIR)
  list(TRANSFORM sources PREPEND ${directory}/)
  list(APPEND glue ${sources})
endforeach()
# Only the host runs it.
list(FILTER glue EXCLUDE REGEX "tiled_kernel")
add_custom_command(OUTPUT slipped_glue.cpp
  COMMAND ${KERNCHECK_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/slips.py slipped_glue.cpp ${glue}
  DEPENDS slips.py ${glue})
kerncheck_module(cuda-with-slips SOURCES slipped_glue.cpp USES kerncheck::cuda DIRECTORY ${gpu_test_dir})
set_target_properties(cuda-with-slips_module PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

# Optimizing these would take longer than running them.
foreach(target gpu_tests stand_in_tests cutlass_selection cuda-with-slips_module)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

foreach(name bundle cuda_backend cutlass_backend device_errors device_series resident slips timing)
  add_test(NAME gpu.${name}
    COMMAND ${KERNCHECK_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(gpu.${name} PROPERTIES ENVIRONMENT KERNCHECK_BUILD=${PROJECT_BINARY_DIR})
endforeach()
