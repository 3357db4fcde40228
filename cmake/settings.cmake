# How everything is compiled, and where it lands.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The static libraries end up inside plugins, which must export nothing but their entry point.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Most compile and lint time goes to the JSON and test headers, so sources are compiled in batches.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

# The same layout as an install: the executable finds the rest from its own path.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(KERNCHECK_SUPPORT_DIR ${PROJECT_BINARY_DIR}/lib/kerncheck)

# Without contraction, a seed gives the same data on processors with and without fused multiply-add.
# A switch that lacks a case for a new op, dtype or function must stop the build.
set(host_options -Wall -Wextra -Werror=switch -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno)
if(KERNCHECK_WERROR)
  list(APPEND host_options -Werror)
endif()
if(KERNCHECK_SANITIZE)
  list(APPEND host_options -fsanitize=address,undefined -fno-sanitize-recover=all -g1 -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
elseif(KERNCHECK_SANITIZE_THREADS)
  list(APPEND host_options -fsanitize=thread -g1)
  add_link_options(-fsanitize=thread)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_options}>")
# GCC 12 reports overlaps and bounds that cannot occur in inlined std::string and std::vector code.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict;-Wno-maybe-uninitialized;-Wno-free-nonheap-object>")
