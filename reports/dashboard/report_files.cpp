#include "reports/dashboard/report_files.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <set>

#include "core/errors.hpp"

namespace kerncheck::dashboard {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> json_files_below(const fs::path& folder) {
  std::set<fs::path> found;
  try {
    for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (strcasecmp(entry->path().extension().c_str(), ".json") == 0 && entry->is_regular_file()) {
        found.insert(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("{}: cannot be read: {}", (error.path1().empty() ? folder : error.path1()).string(),
                                 error.code().message()));
  }
  return found;
}

}  // namespace

std::vector<ReportFile> report_files(const std::vector<std::string>& names) {
  std::vector<ReportFile> files;
  std::set<fs::path> seen;
  std::error_code error;
  const auto add = [&](const fs::path& path, bool is_found) {
    const fs::path resolved = fs::canonical(path, error);
    if (seen.insert(error ? path : resolved).second) files.push_back({path, is_found});
  };
  for (const std::string& name : names) {
    if (fs::is_directory(name, error)) {
      for (const fs::path& path : json_files_below(name)) add(path, true);
    } else {
      add(name, false);
    }
  }
  return files;
}

}  // namespace kerncheck::dashboard
