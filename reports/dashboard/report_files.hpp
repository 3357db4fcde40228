#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kerncheck::dashboard {

struct ReportFile {
  std::filesystem::path path;
  /// Found in a folder, where other JSON may lie too.
  bool is_found = false;
};

/// The named files, and the .json files in and below the named folders by name, each once. Hidden ones are left out.
std::vector<ReportFile> report_files(const std::vector<std::string>& names);

}  // namespace kerncheck::dashboard
