#include "suites/import/workload.hpp"

#include <fmt/format.h>

#include "ops/case_json.hpp"
#include "ops/geometry.hpp"
#include "ops/validate.hpp"

namespace kerncheck {
namespace {

size_t count_places(const Workload::Remarks& remarks) {
  std::set<std::string_view> distinct;
  for (const auto& [text, places] : remarks) distinct.insert(places.begin(), places.end());
  return distinct.size();
}

std::string list_remarks(std::string_view heading, const Workload::Remarks& remarks) {
  std::string list;
  for (const auto& [text, places] : remarks) {
    list += fmt::format("{}: {}\n  {}\n", heading, text, fmt::join(places, "\n  "));
  }
  return list;
}

}  // namespace

void Workload::add_layer(const Case& layer, const std::vector<Pass>& passes) {
  validate(layer);
  for (const Pass pass : options_.passes.empty() ? passes : options_.passes) {
    if (std::optional<Case> problem = pass_of(layer, pass)) add_case(std::move(*problem));
  }
}

void Workload::add_case(Case problem) {
  validate(problem);
  if (options_.has_symmetric_padding) make_padding_symmetric(problem);
  for (const Role role : roles_of(problem)) {
    Dims& strides = problem.storage[role].strides;
    if (!strides.empty() && strides == default_strides(problem, role)) strides.clear();
  }
  if (identities_.insert(case_identity(problem)).second) {
    cases_.push_back(std::move(problem));
  } else {
    ++duplicates_;
  }
}

void Workload::remark(Remarks& remarks, const std::string& place, const std::string& text) {
  if (remarked_.emplace(place, text).second) remarks[text].push_back(place);
}

std::string Workload::remarks_text() const {
  std::string text = list_remarks("simplified", simplified_) + list_remarks("left out", left_out_);
  for (const std::string& note : notes_) text += fmt::format("note: {}\n", note);
  return text;
}

std::string Workload::summary() const {
  return fmt::format("{} case{} ({} duplicate{} dropped, {} simplified, {} left out)", cases_.size(),
                     cases_.size() == 1 ? "" : "s", duplicates_, duplicates_ == 1 ? "" : "s", count_places(simplified_),
                     count_places(left_out_));
}

}  // namespace kerncheck
