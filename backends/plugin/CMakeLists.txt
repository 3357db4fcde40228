kerncheck_library(plugin SOURCES entry_points.cpp USES kerncheck::records kerncheck::headers)
