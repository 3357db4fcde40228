kerncheck_library(import
  SOURCES benchdnn.cpp benchdnn_flags.cpp benchdnn_problem.cpp layer.cpp miopen.cpp model.cpp source.cpp words.cpp
          workload.cpp
  USES kerncheck::suites kerncheck::backend)
