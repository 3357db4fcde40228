#include "reports/known_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "core/json_parser.hpp"
#include "core/text_file.hpp"
#include "reports/atomic_file.hpp"
#include "reports/readable_json.hpp"
#include "reports/stored_report.hpp"

namespace kerncheck {
namespace {

constexpr int64_t known_file_schema = 1;

Json read_known_json(const std::filesystem::path& path) {
  const std::string text = read_text_file(path);
  return read_in(path, [&] {
    Json file = parse_json(text);
    if (file.is_array()) file = {{"schema", known_file_schema}, {"known_findings", file}};
    if (file.contains("summary")) throw InputError("it is a report; `replay` with --add-known makes entries from one");
    check_format_version(file, "schema");
    check_keys(file, "a known-findings file", name_list("schema", "known_findings", "$schema"));
    const Json& entries = required_key(file, "known_findings");
    if (!entries.is_array()) reject_value("known_findings", "a list", entries);
    return file;
  });
}

}  // namespace

KnownEntry known_entry_from_json(const Json& object) {
  check_field_sizes(object, "a known finding");
  check_keys(
      object, "a known finding",
      name_list("op", "kind", "conditions", "reason", "algorithm", "backend", "versions", "exact", "looks_like"));
  Json common = object;
  for (const char* key : {"backend", "versions", "exact", "looks_like"}) common.erase(key);
  KnownEntry entry{known_finding_from_json(common)};
  if (const Json* v = find_key(object, "backend")) entry.backend = read_string(*v, "backend");
  if (const Json* v = find_key(object, "exact")) entry.is_exact = read_bool(*v, "exact");
  if (const Json* v = find_key(object, "looks_like")) entry.looks_like = read_string(*v, "looks_like");
  if (const Json* v = find_key(object, "versions")) {
    if (!v->is_object()) reject_value("versions", R"(like {"cuDNN": ">=9.1, <9.4"})", *v);
    for (const auto& item : v->items()) entry.versions[item.key()] = read_string(item.value(), "each of versions");
  }
  return entry;
}

Json known_entry_to_json(const KnownEntry& entry) {
  Json object = known_finding_to_json(entry.finding);
  if (entry.finding.algorithm.empty()) object.erase("algorithm");
  if (entry.is_exact) object["exact"] = true;
  if (!entry.looks_like.empty()) object["looks_like"] = entry.looks_like;
  if (!entry.backend.empty()) object["backend"] = entry.backend;
  if (!entry.versions.empty()) object["versions"] = entry.versions;
  return object;
}

std::string known_entry_line(const KnownEntry& entry) { return to_text(known_entry_to_json(entry)); }

KnownEntry entry_for(const Finding& finding, const std::string& reason) {
  return {
      .finding = {.op = finding.trial.problem.op, .kind = finding.kind, .conditions = finding.needs, .reason = reason},
      .is_exact = true,
      .looks_like = finding.looks_like};
}

std::vector<KnownEntry> read_known_file(const std::filesystem::path& path,
                                        const std::function<void(const KnownEntry&)>& check) {
  const Json file = read_known_json(path);
  std::vector<KnownEntry> entries;
  for (const Json& object : file["known_findings"]) {
    read_in(fmt::format("{}: entry {}", path.string(), entries.size() + 1), [&] {
      entries.push_back(known_entry_from_json(object));
      if (check) check(entries.back());
    });
  }
  return entries;
}

std::vector<KnownEntry> add_to_known_file(const std::filesystem::path& path, const std::vector<KnownEntry>& entries) {
  std::error_code ignored;
  const bool exists = std::filesystem::exists(path, ignored);
  Json file = exists ? read_known_json(path) : Json{{"schema", known_file_schema}, {"known_findings", Json::array()}};
  if (exists && !Json::accept(read_text_file(path)))
    throw InputError(path.string() +
                     ": it has comments or trailing commas, which adding to it would lose; paste the entries");
  Json& list = file["known_findings"];
  std::vector<KnownEntry> added;
  for (const KnownEntry& entry : entries) {
    const Json object = known_entry_to_json(entry);
    if (std::find(list.begin(), list.end(), object) != list.end()) continue;
    list.push_back(object);
    added.push_back(entry);
  }
  if (!exists || !added.empty()) write_atomically(path, readable_json(file));
  return added;
}

}  // namespace kerncheck
