#include <nlohmann/json.hpp>

#include "ops/case_json.hpp"
#include "ops/family.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {

Json case_to_json(const Case& problem) {
  Json object;
  if (!problem.name.empty()) object["name"] = problem.name;
  object["op"] = name_of(problem.op);
  Json as_written = Json::object();
  for (const CaseKey& key : family_of(problem.op).keys()) {
    if (key.is_opt_in && key.is_default(problem)) continue;
    object[std::string(key.name)] = key.write(problem);
    if (Json other = key.as_written != nullptr ? key.as_written(problem) : Json(); !other.is_null())
      as_written[std::string(key.name)] = std::move(other);
  }
  for (const Role role : roles_of(problem)) {
    const std::string name(name_of(role));
    if (role != Role::bias) object["dtype"][name] = name_of(dtype_of(problem, role));
    object["strides"][name] = strides_of(problem, role);
    object["offset"][name] = problem.storage[role].offset;
  }
  object["as_written"] = std::move(as_written);
  return object;
}

}  // namespace kerncheck
