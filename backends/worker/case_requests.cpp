#include "backends/worker/case_requests.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "backends/worker/tables.hpp"
#include "core/enum_table.hpp"
#include "ops/case_json.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

/// As keys of a JSON object. Building the tensors' table as a value would cost more than judging many a small case.
std::string describe_case(const Case& problem, const ByRole<int64_t>& first_elements) {
  static const auto names_by_op = [] {
    std::array<std::string, enum_size<Op>()> texts;
    for (const Op op : all_of_enum<Op>()) texts[static_cast<size_t>(op)] = to_text(tensor_names(op)).substr(1);
    return texts;
  }();
  std::string text = R"("case":)" + to_text(case_to_json(problem)) + R"(,"tensors":{)";
  for (const Role role : roles_of(problem)) {
    // A tensor's name is an identifier, so it needs no escapes.
    fmt::format_to(std::back_inserter(text),
                   FMT_COMPILE(R"("{}":{{"dtype":"{}","shape":[{}],"strides":[{}],"byte_offset":{},"slot":{}}},)"),
                   tensor_name(problem, role), name_of(dtype_of(problem, role)),
                   fmt::join(shape_of(problem, role), ","), fmt::join(strides_of(problem, role), ","),
                   first_elements[role], static_cast<int>(role));
  }
  text.back() = '}';
  return (text += ',') += names_by_op[static_cast<size_t>(problem.op)];
}

}  // namespace

std::string CaseRequests::line(const Json& request, const Case& problem, const ArenaLayout& layout) {
  ByRole<int64_t> first_elements{};
  for (size_t i = 0; i < role_count; ++i) first_elements.items[i] = layout.zones.items[i].first_element;
  if (problem_ != problem || first_elements_ != first_elements) {
    description_ = describe_case(problem, first_elements);
    problem_ = problem;
    first_elements_ = first_elements;
  }
  std::string text = to_text(request);
  text.back() = ',';
  return text += description_;
}

}  // namespace kerncheck
