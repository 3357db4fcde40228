kerncheck_library(formats
  SOURCES action_json.cpp benchmark_json.cpp csv.cpp file_kind.cpp junit.cpp markdown.cpp named_rows.cpp
    output_file.cpp run_text.cpp tables.cpp
  USES kerncheck::reports)
