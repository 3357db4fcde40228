# tests/gpu and tests/bindings are added by the folders that they test, as those may be left out.
add_subdirectory(unit)
add_subdirectory(threads)
add_subdirectory(cli)
add_subdirectory(fuzz)
