kerncheck_library(ops
  SOURCES algorithm.cpp attribute.cpp case_reader.cpp case_spelling.cpp case_text.cpp case_writer.cpp constraint.cpp
          domain.cpp geometry.cpp suite_line.cpp trial_json.cpp validate.cpp
  USES kerncheck::core)
