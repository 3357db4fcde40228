kerncheck_library(hunt
  SOURCES
    bisect/child_process.cpp bisect/finding_criterion.cpp bisect/fingerprint.cpp bisect/repository.cpp
    bisect/scratch_tree.cpp bisect/search.cpp bisect/search_report.cpp bisect/slowdown_criterion.cpp bisect/criterion.cpp
    export/conv_export.cpp export/conv_torch.cpp export/cpp_program.cpp
    export/fft_export.cpp export/julia_script.cpp export/npy.cpp export/python_script.cpp
    export/reproducer.cpp export/script.cpp export/spelling.cpp export/text_template.cpp
  USES kerncheck::properties kerncheck::reports)
