# A relocatable install with the layout of the build tree, its CMake package, and CPack's archives of both.

include(CMakePackageConfigHelpers)

# Not GNUInstallDirs: the executable looks for ../lib/kerncheck on every system.
set(support_destination lib/kerncheck)
set(package_destination lib/cmake/kerncheck)

# Whatever is built into the support folder is part of the product. Modules for tests are built elsewhere.
function(kerncheck_install_support_targets directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(library_folder ${target} LIBRARY_OUTPUT_DIRECTORY)
    get_target_property(runtime_folder ${target} RUNTIME_OUTPUT_DIRECTORY)
    if(library_folder STREQUAL KERNCHECK_SUPPORT_DIR OR runtime_folder STREQUAL KERNCHECK_SUPPORT_DIR)
      set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
      # Optional, as some are built only on request.
      install(TARGETS ${target} DESTINATION ${support_destination} OPTIONAL)
    endif()
  endforeach()
  get_directory_property(subdirectories DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    kerncheck_install_support_targets(${subdirectory})
  endforeach()
endfunction()

kerncheck_install_support_targets(${PROJECT_SOURCE_DIR})
install(DIRECTORY ${KERNCHECK_SUPPORT_DIR}/ DESTINATION ${support_destination}
  PATTERN *.so EXCLUDE PATTERN kerncheck-worker EXCLUDE PATTERN __pycache__ EXCLUDE)

set_target_properties(kerncheck PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS kerncheck kerncheck_headers EXPORT kerncheck RUNTIME DESTINATION bin)
install(DIRECTORY include/kerncheck DESTINATION include)
# plugin.h falls back on this copy, so that a plugin needs nothing but the install.
install(FILES ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h DESTINATION include/kerncheck/third_party)
install(DIRECTORY reports/schemas DESTINATION share/kerncheck)
if(KERNCHECK_CHART_JS_FOUND)
  install(FILES ${KERNCHECK_CHART_JS_LICENCE} DESTINATION share/doc/kerncheck RENAME LICENSE.chart.js)
endif()
# The notices of what is compiled in, where the system keeps them as Debian does. ci/wheel gathers a wheel's own.
if(NOT SKBUILD)
  foreach(package libabsl-dev libcli11-dev libdlpack-dev libfp16-dev librapidcheck-dev nlohmann-json3-dev)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/kerncheck RENAME LICENSE.${package} OPTIONAL)
  endforeach()
  install(FILES /usr/share/common-licenses/Apache-2.0 DESTINATION share/doc/kerncheck RENAME LICENSE.Apache-2.0 OPTIONAL)
endif()
install(CODE "set(source \"${PROJECT_SOURCE_DIR}\")
  set(destination \"\${CMAKE_INSTALL_PREFIX}/share/doc/kerncheck\")
  include(\"${PROJECT_SOURCE_DIR}/cmake/install-manual.cmake\")")

install(EXPORT kerncheck NAMESPACE kerncheck:: FILE kerncheck-targets.cmake DESTINATION ${package_destination})
write_basic_package_version_file(kerncheck-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/kerncheck-config.cmake cmake/kerncheck-add-test.cmake
              ${PROJECT_BINARY_DIR}/kerncheck-config-version.cmake
  DESTINATION ${package_destination})
if(SKBUILD)
  set(environment_destination ${SKBUILD_DATA_DIR}/share/cmake/kerncheck)
  install(FILES cmake/kerncheck-wheel-config.cmake DESTINATION ${environment_destination} RENAME kerncheck-config.cmake)
  install(FILES ${PROJECT_BINARY_DIR}/kerncheck-config-version.cmake DESTINATION ${environment_destination})
endif()

# For a project that adds this one as a subdirectory.
add_executable(kerncheck::kerncheck ALIAS kerncheck)
include(cmake/kerncheck-add-test.cmake)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  find_program(CPACK_KERNCHECK_DPKG_SHLIBDEPS dpkg-shlibdeps)
  if(CPACK_KERNCHECK_DPKG_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
  endif()
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The kerncheck authors")
  set(CPACK_PACKAGE_DESCRIPTION "It finds the smallest input on which a kernel in C, C++, CUDA, Python or Julia is wrong.")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_PACKAGE_FILE_NAME kerncheck-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3-numpy)
  set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/package-needs.cmake)
  include(CPack)
endif()
