#include "reports/records/known_finding.hpp"

#include <nlohmann/json.hpp>

#include "core/spellings.hpp"

namespace kerncheck {

KnownFinding known_finding_from_json(const Json& object) {
  check_keys(object, "a known finding", name_list("op", "kind", "algorithm", "conditions", "reason", "message"));
  KnownFinding known;
  known.op = parse_spelling<Op>("op", read_string(required_key(object, "op"), "op"));
  known.kind = read_name<FindingKind>(required_key(object, "kind"), "kind");
  known.reason = read_string(required_key(object, "reason"), "reason");
  if (const Json* v = find_key(object, "algorithm")) known.algorithm = read_string(*v, "algorithm");
  if (const Json* v = find_key(object, "message")) known.message = read_string(*v, "message");
  const Json& conditions = required_key(object, "conditions");
  if (!conditions.is_array()) reject_value("conditions", "a list", conditions);
  for (const Json& condition : conditions) known.conditions.push_back(read_string(condition, "each of conditions"));
  return known;
}

Json known_finding_to_json(const KnownFinding& known) {
  Json object{{"op", name_of(known.op)},
              {"kind", name_of(known.kind)},
              {"algorithm", known.algorithm},
              {"conditions", known.conditions},
              {"reason", known.reason}};
  if (!known.message.empty()) object["message"] = known.message;
  return object;
}

}  // namespace kerncheck
