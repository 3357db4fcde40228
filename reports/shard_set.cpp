#include "reports/shard_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/errors.hpp"
#include "reports/environment_json.hpp"
#include "reports/records/report.hpp"
#include "reports/stored_report.hpp"

namespace kerncheck {
namespace {

/// Without the order of keys, which a tool that a report has passed through may change.
using Traits = std::map<std::string, nlohmann::json>;

std::string stored_text(const Json& object, const char* key) {
  const Json* value = find_key(object, key);
  return value != nullptr && value->is_string() ? value->get<std::string>() : "";
}

/// Which GPU a shard had is its own affair.
Json without_device(const Json& settings) {
  Json kept = Json::array();
  for (const Json& setting : settings) {
    if (!setting.is_string() || !setting.get<std::string>().starts_with("CUDA_VISIBLE_DEVICES="))
      kept.push_back(setting);
  }
  return kept;
}

/// What the shards of one run have in common. One that a report lacks is not held against it.
Traits traits_of(const Json& report) {
  const Json& environment = report["environment"];
  Traits traits{{"kind of report", name_of(kind_of(report))}};
  for (const char* key : {"kerncheck", "backend", "backend_name", "stand_in", "versions", "domain", "seed", "where",
                          "algorithm", "suite", "dtype", "batch", "layout"}) {
    if (const Json* v = find_key(environment, key)) traits[key] = *v;
  }
  if (const Json* v = find_key(environment, "backend_env")) traits["backend_env"] = without_device(*v);
  if (const std::string commit = stored_text(environment, "git_commit"); !commit.empty()) traits["git_commit"] = commit;
  if (const Json* v = find_key(environment, "hazards"); v != nullptr && v->is_array()) {
    nlohmann::json& hazards = traits["hazards"] = *v;
    std::sort(hazards.begin(), hazards.end());
  }
  if (const Json* v = find_key(report, "settings")) traits["settings"] = *v;
  if (const Json* backends = find_key(report, "backends")) {
    for (const Json& backend : *backends) {
      nlohmann::json& kept = traits["backends"].emplace_back(backend);
      if (!kept.is_object()) reject_value("each of backends", "a JSON object", backend);
      kept.erase("device");
      kept["backend_env"] = without_device(backend.value("backend_env", Json::array()));
    }
  }
  const Json* for_merge = find_key(report, "for_merge");
  if (const Json* plan = for_merge != nullptr ? find_key(*for_merge, "plan") : nullptr) {
    for (const auto& item : plan->items()) traits[item.key()] = item.value();
  }
  return traits;
}

void check_same_run(const std::vector<StoredShard>& shards, const std::vector<Traits>& traits) {
  // The same cases may lie in another folder on another machine.
  const bool knows_cases = std::ranges::all_of(traits, [](const Traits& t) { return t.contains("suite's cases"); });
  std::map<std::string, size_t> first_with;
  for (size_t i = 0; i < shards.size(); ++i) {
    std::vector<std::string> differences;
    for (const auto& [name, value] : traits[i]) {
      const size_t first = first_with.try_emplace(name, i).first->second;
      const nlohmann::json& before = traits[first].at(name);
      if (value == before || (name == "suite" && knows_cases)) continue;
      differences.push_back(fmt::format("\n  {}: {}, but {} in {}", name, setting_text(Json(value)),
                                        setting_text(Json(before)), shards[first].path));
    }
    if (!differences.empty())
      throw InputError(fmt::format("{} is a shard of another run:{}", shards[i].path, fmt::join(differences, "")));
  }
}

void check_none_missing(const std::map<int64_t, StoredShard>& by_index, int64_t count) {
  constexpr int64_t most_named = 50;
  const int64_t missing = count - std::ssize(by_index);
  std::vector<std::string> names;
  for (int64_t index = 0; std::ssize(names) < std::min(missing, most_named); ++index) {
    if (!by_index.contains(index)) names.push_back(fmt::format("{}/{}", index, count));
  }
  if (missing > most_named) names.push_back(fmt::format("and {} more", missing - most_named));
  if (missing > 0) throw InputError(fmt::format("missing shard{} {}", missing > 1 ? "s" : "", fmt::join(names, ", ")));
}

}  // namespace

std::vector<StoredShard> read_shards(const std::vector<std::string>& paths) {
  std::vector<StoredShard> shards;
  std::vector<Traits> traits;
  std::vector<int64_t> indices;
  int64_t count = 0;
  for (const std::string& path : paths) {
    const Json& report = shards.emplace_back(StoredShard{path, read_stored_report(path)}).report;
    try {
      if (kind_of(report) == ReportKind::comparison) throw InputError("a comparison has no shards");
      const Json& shard = required_key(report["environment"], "shard");
      count = read_integer(required_key(shard, "count"), "the shard's count", 1, INT32_MAX);
      indices.push_back(read_integer(required_key(shard, "index"), "the shard's index", 0, count - 1));
      read_bool(required_key(report, "complete"), "complete");
      traits.push_back(traits_of(report));
      traits.back()["number of shards"] = count;
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", path, error.what()));
    }
  }
  check_same_run(shards, traits);
  std::map<int64_t, StoredShard> by_index;
  for (size_t i = 0; i < shards.size(); ++i) {
    const auto [place, is_new] = by_index.try_emplace(indices[i], std::move(shards[i]));
    if (!is_new)
      throw InputError(
          fmt::format("shard {}/{} is given twice: {} and {}", indices[i], count, place->second.path, paths[i]));
  }
  check_none_missing(by_index, count);
  shards.clear();
  for (auto& [index, shard] : by_index) shards.push_back(std::move(shard));
  return shards;
}

Json merged_environment(const std::vector<StoredShard>& shards, const std::string& command) {
  Json environment = shards.front().report["environment"];
  std::vector<std::string> devices;
  std::string started = stored_text(environment, "started");
  for (const StoredShard& shard : shards) {
    const std::string device = stored_text(shard.report["environment"], "device");
    if (std::ranges::count(devices, device) == 0) devices.push_back(device);
    started = std::min(started, stored_text(shard.report["environment"], "started"));
  }
  environment.update({{"device", fmt::format("{}", fmt::join(devices, " + "))},
                      {"started", started},
                      {"command", command},
                      {"shard", {{"index", 0}, {"count", 1}}}});
  return environment;
}

std::optional<std::string> merged_stop(const std::vector<StoredShard>& shards) {
  std::map<std::string, std::vector<size_t>> by_reason;
  for (size_t i = 0; i < shards.size(); ++i) {
    if (shards[i].report["complete"] == false) by_reason[stored_text(shards[i].report, "stopped_because")].push_back(i);
  }
  if (by_reason.empty()) return std::nullopt;
  std::vector<std::string> parts;
  parts.reserve(by_reason.size());
  for (const auto& [reason, stopped] : by_reason) {
    parts.push_back(stopped.size() == shards.size() ? reason
                                                    : fmt::format("{} (shard {})", reason, fmt::join(stopped, ", ")));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

bool was_cut_short(const std::vector<StoredShard>& shards) {
  return std::ranges::any_of(shards, [](const StoredShard& shard) {
    const std::string reason = stored_text(shard.report, "stopped_because");
    return reason.starts_with(stopped_by_signal) || reason.starts_with(stopped_by_loss);
  });
}

}  // namespace kerncheck
