#pragma once

#include "core/json.hpp"
#include "reports/records/finding.hpp"

namespace kerncheck {

/// A confirmed fault that is reported without failing the run.
struct KnownFinding {
  Op op = Op::conv_forward;
  FindingKind kind = FindingKind::wrong_result;
  /// If not empty, the finding's algorithm must start with this.
  std::string algorithm;
  /// Conditions, spelled as in a finding's `needs`, that the shrunk case must all meet.
  std::vector<std::string> conditions;
  std::string reason;
  /// If not empty, a failure's message must contain this. The failure is then matched as it is, and not shrunk.
  std::string message;
};

KnownFinding known_finding_from_json(const Json& object);
Json known_finding_to_json(const KnownFinding& known);

}  // namespace kerncheck
