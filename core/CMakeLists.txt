kerncheck_library(core
  SOURCES dims.cpp dtype.cpp interrupt.cpp json.cpp json_parser.cpp machine.cpp names.cpp parallel.cpp pasted_text.cpp
          pointwise.cpp processors.cpp spellings.cpp tensor.cpp text.cpp typed_numbers.cpp
  USES fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(kerncheck_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(kerncheck_core SYSTEM PUBLIC ${ABSEIL_INCLUDE_DIR} ${FP16_INCLUDE_DIR} ${DLPACK_INCLUDE_DIR})
target_include_directories(kerncheck_core SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
target_compile_definitions(kerncheck_core PUBLIC KERNCHECK_VERSION="${PROJECT_VERSION}")

# Apart from the rest, so that no plugin or worker links the library that decodes text.
kerncheck_library(text_file SOURCES text_file.cpp USES kerncheck::core)
target_include_directories(kerncheck_text_file SYSTEM PRIVATE ${wxWidgets_INCLUDE_DIRS})
target_compile_definitions(kerncheck_text_file PRIVATE ${wxWidgets_DEFINITIONS})
target_link_libraries(kerncheck_text_file PRIVATE ${wxWidgets_LIBRARIES})
