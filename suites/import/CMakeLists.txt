kerncheck_library(import
  SOURCES benchdnn.cpp benchdnn_flags.cpp layer.cpp miopen.cpp model.cpp source.cpp
          workload.cpp
  USES kerncheck::suites kerncheck::backend)
