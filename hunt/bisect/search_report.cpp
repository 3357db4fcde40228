#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/json.hpp"
#include "hunt/bisect/search.hpp"
#include "reports/terminal_text.hpp"

namespace kerncheck {
namespace {

std::string_view sought_commit(const SearchOrder& order) {
  return order.seeks_fix ? "the first fixed commit" : "the first bad commit";
}

}  // namespace

std::string step_text(const SearchStep& step) {
  return fmt::format("{:<5} {}\n      {}\n", name_of(step.observation.verdict), step.commit.title(),
                     step.observation.remark);
}

std::string search_text(const SearchOrder& order, const Criterion& criterion, const SearchResult& result) {
  std::string text = fmt::format("\n{}\nlogs: {}\n", criterion.explanation(), order.recipe.logs.string());
  const Commit& first = result.suspects.front();
  if (result.suspects.size() == 1) {
    return text + fmt::format("FOUND  {} is {}\n       {} ({}, {})\n", sought_commit(order), first.id, first.subject,
                              first.author, first.date);
  }
  text +=
      fmt::format("OPEN  skipped commits leave {} that could be {}:\n", result.suspects.size(), sought_commit(order));
  for (const Commit& commit : result.suspects) {
    const std::string why = commit.id == first.id ? fmt::format("the first that {} the {}",
                                                                order.seeks_fix ? "lacks" : "shows", criterion.noun())
                                                  : "skipped";
    text += fmt::format("      {} {} ({})\n", commit.id, commit.subject, why);
  }
  return text;
}

std::string search_json(const SearchOrder& order, const Criterion& criterion, const SearchResult& result) {
  Json object{{"symptom", criterion.noun()},
              {"fix", order.seeks_fix},
              {"good", order.good.id},
              {"bad", order.bad.id},
              {"commit", result.suspects.size() == 1 ? Json(result.suspects.front().id) : Json()}};
  for (const Commit& commit : result.suspects) object["suspects"].push_back(commit.id);
  for (const auto& [commit, observation] : result.steps) {
    object["steps"].push_back({{"commit", commit.id},
                               {"subject", commit.subject},
                               {"verdict", name_of(observation.verdict)},
                               {"remark", observation.remark}});
  }
  object["report"] = criterion.report().string();
  object["logs"] = order.recipe.logs.string();
  return terminal_text(to_text(object, 2) + "\n");
}

}  // namespace kerncheck
