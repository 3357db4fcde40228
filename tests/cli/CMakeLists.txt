find_program(KERNCHECK_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

foreach(name call_digest filter_gradient naive_forward narrow_forward packing_matmul shortcuts slips_in_use
             stray_pointwise)
  kerncheck_module(${name} SOURCES plugins/${name}.c USES kerncheck::headers DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

file(GLOB names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(TRANSFORM names REPLACE "^test_(.*)\\.py$" "\\1")
if(NOT KERNCHECK_CPU)
  list(REMOVE_ITEM names cpu)
endif()
foreach(name IN LISTS names)
  add_test(NAME cli.${name}
    COMMAND ${KERNCHECK_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(cli.${name} PROPERTIES ENVIRONMENT KERNCHECK_BUILD=${PROJECT_BINARY_DIR})
endforeach()
set_tests_properties(cli.selftest PROPERTIES COST 100)
