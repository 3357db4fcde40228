kerncheck_library(hunt
  SOURCES
    stored_finding.cpp
    bisect/child_process.cpp bisect/finding_criterion.cpp bisect/fingerprint.cpp bisect/repository.cpp
    bisect/scratch_tree.cpp bisect/search.cpp bisect/search_report.cpp bisect/slowdown_criterion.cpp bisect/criterion.cpp
    export/cpp_parts.cpp export/cpp_program.cpp export/failing_data.cpp export/julia_calls.cpp export/julia_script.cpp
    export/npy.cpp export/npy_tensors.cpp export/python_frameworks.cpp export/python_kernel.cpp export/python_script.cpp
    export/reproducer.cpp export/script.cpp
  USES kerncheck::properties kerncheck::reports)
