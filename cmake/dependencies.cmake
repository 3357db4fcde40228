# What the harness itself needs. Each backend finds its own libraries.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 2 REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(benchmark 1.6.1 REQUIRED)
find_package(wxWidgets 3.2 REQUIRED COMPONENTS base)
find_path(BOOST_INCLUDE_DIR boost/math/distributions/students_t.hpp REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(FP16_INCLUDE_DIR fp16.h REQUIRED)

# Chart.js is copied into the dashboard's page, and so must its licence be.
find_file(KERNCHECK_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js DOC "chart.min.js of Chart.js 3")
find_file(KERNCHECK_CHART_JS_LICENCE share/doc/libjs-chart.js/copyright DOC "The licence of Chart.js")
set(KERNCHECK_CHART_JS_FOUND OFF)
if(EXISTS "${KERNCHECK_CHART_JS}" AND EXISTS "${KERNCHECK_CHART_JS_LICENCE}")
  file(READ ${KERNCHECK_CHART_JS} chart_js_banner LIMIT 200)
  if(chart_js_banner MATCHES "Chart\\.js v3\\.")
    set(KERNCHECK_CHART_JS_FOUND ON)
  endif()
endif()
if(NOT KERNCHECK_CHART_JS_FOUND)
  message(NOTICE "Chart.js 3 was not found, so `kerncheck dashboard` will not work. Install libjs-chart.js, or set "
                 "KERNCHECK_CHART_JS and KERNCHECK_CHART_JS_LICENCE.")
endif()
