kerncheck_library(reports
  SOURCES accuracy_json.cpp accuracy_text.cpp atomic_file.cpp replay_line.cpp readable_json.cpp stored_report.cpp
    accuracy_reader.cpp corpus.cpp fingerprint.cpp kept_findings_text.cpp known_file.cpp performance_merge.cpp
    domain_summary.cpp shard_set.cpp comparison_json.cpp comparison_text.cpp performance_json.cpp performance_text.cpp
    text_table.cpp work.cpp accuracy_restore.cpp environment_json.cpp json_node.cpp counted.cpp
  USES kerncheck::records)
add_subdirectory(records)
add_subdirectory(formats)
add_subdirectory(dashboard)
