#pragma once

#include "core/json.hpp"
#include "ops/constraint.hpp"

namespace kerncheck {

/// The cases that meet all of some constraints.
struct Region {
  std::vector<Constraint> constraints;

  [[nodiscard]] bool permits(Attribute attribute, double value, Op op) const;
  /// The first constraint that the case breaks, or null.
  [[nodiscard]] const Constraint* broken_by(const Case& problem) const;
};

/// The cases in any of some regions. By default, every case.
struct Domain {
  std::vector<Region> regions{Region{}};

  [[nodiscard]] bool contains(const Case& problem) const;
  /// For a case outside a backend's domain: a reason that names what the nearest region asks for.
  [[nodiscard]] std::string exclusion_of(const Case& problem) const;
};

Domain intersection(const Domain& first, const Domain& second);

/// Constraints joined by commas, and regions by semicolons. The word `plain` holds every key that its region does not
/// mention at the case format's default, and `KEY=any` mentions one without constraining it.
Domain parse_domain(std::string_view text);
/// Such a text; an object such as {"dtype": ["f16", "bf16"], "channels": {"multiple_of": 8}}; or a list of those.
Domain domain_from_json(const Json& value);
std::string domain_text(const Domain& domain);
Json domain_to_json(const Domain& domain);

}  // namespace kerncheck
