#include "ops/domain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/errors.hpp"
#include "core/spellings.hpp"
#include "core/text_file.hpp"

namespace kerncheck {
namespace {

std::string alternatives_text(const Json& value) {
  std::vector<std::string> alternatives;
  for (const Json& item : value.is_array() ? value : Json::array({value})) {
    alternatives.push_back(item.is_string() ? item.get<std::string>() : to_text(item));
  }
  return fmt::format("{}", fmt::join(alternatives, "|"));
}

/// A default of the case format, and the keys that speak of the same thing.
struct PlainDefault {
  std::string_view constraint;
  std::string_view lifted_by;
};

constexpr std::array<PlainDefault, 19> plain_defaults{{
    {"dtype=f32", "x_dtype,w_dtype,y_dtype"},
    {"empty=false"},
    {"contiguous=true", "broadcast"},
    {"offset=0"},
    {"stride=1"},
    {"dilation=1"},
    {"padding=0", "named_padding,symmetric_padding"},
    {"output_padding=0"},
    {"groups=1", "depthwise"},
    {"mode=cross_correlation", "flipkernel"},
    {"alpha=1"},
    {"beta=0"},
    {"bias=false"},
    {"activation=none"},
    {"layout=channels_first"},
    {"batched=false", "batch,axis_count,last_axes"},
    {"last_axes=true"},
    {"norm=none"},
    {"in_place=false"},
}};

std::vector<Region> with_plain_defaults(Region region, const std::set<std::string_view>& mentioned) {
  for (const PlainDefault& plain : plain_defaults) {
    Constraint constraint = parse_constraint(plain.constraint);
    std::vector<std::string_view> keys = split_trimmed(plain.lifted_by, ',');
    keys.push_back(name_of(constraint.attribute));
    if (std::ranges::none_of(keys, [&](std::string_view key) { return mentioned.contains(key); })) {
      region.constraints.push_back(std::move(constraint));
    }
  }
  if (mentioned.contains("forward")) return {region};
  // The default direction depends on the op.
  return intersection({{region}}, parse_domain("op!=fft_c2r, forward=true; op=fft_c2r, forward=false")).regions;
}

template <class Text>
std::vector<Region> regions_from_terms(const std::vector<Text>& terms) {
  Region region;
  std::set<std::string_view> mentioned;
  bool is_plain = false;
  for (const std::string_view term : terms) {
    const std::vector<std::string_view> sides = split_trimmed(term, '=');
    if (sides[0] == "plain" && (sides.size() == 1 || sides[1] == "true" || sides[1] == "false")) {
      is_plain = sides.back() != "false";
    } else if (sides.size() == 2 && sides[1] == "any") {
      mentioned.insert(name_of(parse_spelling<Attribute>("key", sides[0])));
    } else if (!term.empty()) {
      mentioned.insert(name_of(region.constraints.emplace_back(parse_constraint(term)).attribute));
    }
  }
  return is_plain ? with_plain_defaults(std::move(region), mentioned) : std::vector{region};
}

std::vector<std::string> terms_from_json(const Json& object) {
  std::vector<std::string> terms;
  for (const auto& item : object.items()) {
    const auto add = [&](std::string_view before, const Json& value, std::string_view after = "") {
      terms.push_back(fmt::format("{}{}{}{}", item.key(), before, alternatives_text(value), after));
    };
    const Json& value = item.value();
    if (!value.is_object()) {
      add("=", value);
      continue;
    }
    check_keys(value, item.key(), name_list("min", "max", "multiple_of", "not"));
    if (const Json* v = find_key(value, "min")) add(">=", *v);
    if (const Json* v = find_key(value, "max")) add("<=", *v);
    if (const Json* v = find_key(value, "multiple_of")) add("%", *v, "=0");
    if (const Json* v = find_key(value, "not")) add("!=", *v);
  }
  return terms;
}

std::vector<Region> regions_from_json(const Json& value) {
  if (value.is_string()) return parse_domain(value.get<std::string>()).regions;
  if (value.is_object()) return regions_from_terms(terms_from_json(value));
  if (!value.is_array() || value.empty())
    reject_value("it", "a text, an object, or a list of at least one of those", value);
  std::vector<Region> regions;
  for (const Json& item : value) std::ranges::move(regions_from_json(item), std::back_inserter(regions));
  return regions;
}

}  // namespace

bool Region::permits(Attribute attribute, double value, Op op) const {
  return std::ranges::all_of(constraints,
                             [&](const Constraint& c) { return c.attribute != attribute || c.permits(value, op); });
}

const Constraint* Region::broken_by(const Case& problem) const {
  const auto found =
      std::ranges::find_if(constraints, [&](const Constraint& c) { return !c.holds_everywhere(problem); });
  return found == constraints.end() ? nullptr : &*found;
}

bool Domain::contains(const Case& problem) const {
  return std::ranges::any_of(regions, [&](const Region& region) { return region.broken_by(problem) == nullptr; });
}

std::string Domain::exclusion_of(const Case& problem) const {
  const auto distance = [&](const Region& region) {
    const bool has_op = region.permits(Attribute::op, static_cast<double>(problem.op), problem.op);
    return std::pair(!has_op, std::ranges::count_if(region.constraints,
                                                    [&](const Constraint& c) { return !c.holds_everywhere(problem); }));
  };
  const Constraint* broken = std::ranges::min_element(regions, {}, distance)->broken_by(problem);
  return broken != nullptr ? "outside the backend's domain, which asks for " + constraint_text(*broken) : "";
}

Domain intersection(const Domain& first, const Domain& second) {
  Domain both{.regions = {}};
  for (const Region& a : first.regions) {
    for (const Region& b : second.regions) {
      std::ranges::copy(b.constraints, std::back_inserter(both.regions.emplace_back(a).constraints));
    }
  }
  return both;
}

Domain parse_domain(std::string_view text) {
  Domain domain{.regions = {}};
  for (const std::string_view region_text : split_trimmed(text, ';')) {
    // A stray semicolon must not open the domain to every case.
    if (region_text.empty()) continue;
    std::ranges::move(regions_from_terms(split_trimmed(region_text, ',')), std::back_inserter(domain.regions));
  }
  return domain.regions.empty() ? Domain{} : domain;
}

Domain domain_from_json(const Json& value) {
  try {
    return {regions_from_json(value)};
  } catch (const InputError& error) {
    throw InputError(fmt::format("domain: {}", error.what()));
  }
}

std::string domain_text(const Domain& domain) {
  std::vector<std::string> regions;
  for (const Region& region : domain.regions) {
    if (region.constraints.empty()) return "";
    std::vector<std::string> parts(region.constraints.size());
    std::ranges::transform(region.constraints, parts.begin(), constraint_text);
    regions.push_back(fmt::format("{}", fmt::join(parts, ", ")));
  }
  return fmt::format("{}", fmt::join(regions, "; "));
}

Json domain_to_json(const Domain& domain) { return domain_text(domain); }

}  // namespace kerncheck
