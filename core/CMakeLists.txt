kerncheck_library(core
  SOURCES dims.cpp dtype.cpp interrupt.cpp json.cpp json_parser.cpp names.cpp parallel.cpp pointwise.cpp spellings.cpp
          tensor.cpp text_file.cpp typed_numbers.cpp
  USES fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(kerncheck_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(kerncheck_core SYSTEM PUBLIC ${FP16_INCLUDE_DIR} ${DLPACK_INCLUDE_DIR})
target_compile_definitions(kerncheck_core PUBLIC KERNCHECK_VERSION="${PROJECT_VERSION}")
