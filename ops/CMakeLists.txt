kerncheck_library(ops
  SOURCES algorithm.cpp attribute.cpp case_reader.cpp case_spelling.cpp case_text.cpp case_writer.cpp constraint.cpp
          domain.cpp family.cpp geometry.cpp trial_json.cpp validate.cpp
          conv/attributes.cpp conv/family.cpp conv/keys.cpp conv/validate.cpp
          fft/attributes.cpp fft/family.cpp fft/keys.cpp
  USES kerncheck::core)
