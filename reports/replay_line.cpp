#include "reports/replay_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ops/trial_json.hpp"

namespace kerncheck {

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=./:,@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

std::string replay_line(const AccuracyReport& report, size_t finding, const std::optional<std::string>& report_path) {
  const Trial& trial = report.findings[finding].trial;
  std::string line = "kerncheck replay ";
  line += report_path ? fmt::format("{} --finding {}", shell_word(*report_path), finding)
                      : shell_word(to_text(trial_to_json(trial)));
  line += " --backend " + shell_word(report.environment.backend);
  for (const std::string& setting : report.environment.backend_env) line += " --backend-env " + shell_word(setting);
  if (!report.lineages.empty() && !report.lineages[finding].device.empty())
    line += " --device " + shell_word(report.lineages[finding].device);
  if (trial.algorithm != preferred_algorithm && trial.algorithm != Algorithm{}.name)
    line += " --algo " + shell_word(trial.algorithm);
  return line;
}

}  // namespace kerncheck
