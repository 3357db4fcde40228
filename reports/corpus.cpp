#include "reports/corpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "core/text_file.hpp"
#include "ops/case_json.hpp"
#include "ops/trial_json.hpp"
#include "reports/accuracy_json.hpp"
#include "reports/atomic_file.hpp"
#include "reports/fingerprint.hpp"
#include "reports/readable_json.hpp"
#include "reports/stored_report.hpp"

namespace kerncheck {
namespace {

constexpr int64_t corpus_format = 1;

/// Nothing for a report or a known-findings file, which may well be kept beside the cases.
std::optional<Trial> read_corpus_file(const std::filesystem::path& path) {
  const std::string text = read_text_file(path);
  return read_in(path, [&]() -> std::optional<Trial> {
    const Json object = parse_json(text);
    if (object.contains("schema") || object.contains("known_findings")) return std::nullopt;
    check_format_version(object, "corpus_format");
    if (object.contains("corpus_format")) required_key(object, "case");
    return trial_from_json(object);
  });
}

std::string corpus_file_name(const Finding& finding) {
  // Not the data, which differs from seed to seed.
  std::string identity = finding.trial.algorithm;
  const auto add = [&](Case problem) {
    problem.name.clear();
    identity += to_text(case_to_json(problem));
  };
  add(finding.trial.problem);
  for (const Trial& call : finding.trial.earlier_calls) add(call.problem);
  return fmt::format("{}-{}-{}.json", name_of(finding.trial.problem.op), name_of(finding.kind),
                     fingerprint_of(identity));
}

}  // namespace

std::vector<LocatedTrial> open_corpus(const std::filesystem::path& folder) {
  check_folder_writable(folder);
  return read_corpus(folder);
}

std::vector<LocatedTrial> read_corpus(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator next(folder, error), end; next != end; next.increment(error)) {
    const std::filesystem::path& path = next->path();
    if (path.extension() == ".json" && !path.filename().string().starts_with('.')) paths.push_back(path);
  }
  if (error) throw InputError(fmt::format("{}: cannot be read: {}", folder.string(), error.message()));
  std::sort(paths.begin(), paths.end());
  std::vector<LocatedTrial> trials;
  std::string damage;
  for (const std::filesystem::path& path : paths) {
    try {
      if (std::optional<Trial> trial = read_corpus_file(path)) trials.push_back({std::move(*trial), path.string()});
    } catch (const InputError& cause) {
      damage += fmt::format("\n  {}", cause.what());
    }
  }
  if (!damage.empty()) throw InputError("the corpus is damaged; mend or remove:" + damage);
  return trials;
}

void write_finding_file(const std::filesystem::path& path, const Finding& finding, const std::string& backend) {
  Json object{{"corpus_format", corpus_format}, {"backend", backend}};
  object.update(fault_to_json(finding));
  write_atomically(path, readable_json(object));
}

std::optional<std::string> store_in_corpus(const std::filesystem::path& folder, const Finding& finding,
                                           const Finding& first, const std::string& backend) {
  const std::filesystem::path path = folder / corpus_file_name(first);
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored)) return std::nullopt;
  write_finding_file(path, finding, backend);
  return path.string();
}

}  // namespace kerncheck
