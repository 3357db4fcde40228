#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "bench/compare.hpp"
#include "reports/environment_json.hpp"

namespace kerncheck {

std::vector<std::string> compare_environments(const Report& old, const Report& fresh) {
  const auto settings_of = [](const Report& report) {
    Json settings = environment_to_json(report.environment());
    settings["cache"] = name_of(report.performance().settings.cache);
    // Times do not depend on the data.
    if (report.kind() == ReportKind::performance) settings["seed"] = nullptr;
    return settings;
  };
  const Json was = settings_of(old);
  const Json is = settings_of(fresh);
  std::vector<std::string> warnings;
  for (const char* key : {"device", "stand_in", "system", "versions", "backend", "backend_env", "kerncheck", "suite",
                          "dtype", "batch", "layout", "where", "algorithm", "hazards", "shard", "cache", "seed"}) {
    if (was[key] != is[key])
      warnings.push_back(fmt::format("{} was {}, and is {}", key, setting_text(was[key]), setting_text(is[key])));
  }
  if (was["backend_env"] == is["backend_env"] &&
      old.environment().backend_env_digest != fresh.environment().backend_env_digest)
    warnings.emplace_back("backend_env has other values than it had");
  if (old.stopped_because()) warnings.emplace_back("the old run is incomplete");
  if (fresh.stopped_because()) warnings.emplace_back("the new run is incomplete");
  return warnings;
}

}  // namespace kerncheck
