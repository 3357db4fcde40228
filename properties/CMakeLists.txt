kerncheck_library(properties USES kerncheck::reference kerncheck::backend kerncheck::suites rapidcheck)
set_source_files_properties(judge/random_values.cpp large/rows.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fopenmp-simd;-fno-trapping-math")
