#pragma once

#include <filesystem>

#include "suites/import/workload.hpp"

namespace kerncheck {

/// `layers` is how kerncheck.import_torch hands over what it traced.
enum class SourceFormat { benchdnn, miopen, onnx, torch, suite, layers };
constexpr auto names_of(SourceFormat /*tag*/) {
  return name_list("benchdnn", "miopen", "onnx", "torch", "suite", "layers");
}

struct SourceOptions {
  /// Detected, if none.
  std::optional<SourceFormat> format;
  std::string benchdnn_flags;
  /// For the script that reads a model.
  std::vector<std::string> model_arguments;
};

/// Whether a file that is no suite looks like one that `import` reads.
bool looks_like_workload(const std::filesystem::path& file);

/// Returns the format that it was read in. Throws InputError if it cannot be read at all.
SourceFormat read_source(const std::string& source, const SourceOptions& options, Workload& workload);

}  // namespace kerncheck
