#include <nlohmann/json.hpp>

#include "core/json_object.hpp"
#include "ops/case_json.hpp"
#include "ops/family.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {

Json case_to_json(const Case& problem) {
  const std::span<const CaseKey> keys = family_of(problem.op).keys();
  // The name, the op, the three of storage, and as_written.
  constexpr size_t other_keys = 6;
  Json object = object_with_room(keys.size() + other_keys);
  if (!problem.name.empty()) object["name"] = problem.name;
  object["op"] = name_of(problem.op);
  Json as_written = Json::object();
  for (const CaseKey& key : keys) {
    if (key.is_opt_in && key.is_default(problem)) continue;
    object[std::string(key.name)] = key.write(problem);
    if (Json other = key.as_written != nullptr ? key.as_written(problem) : Json(); !other.is_null())
      as_written[std::string(key.name)] = std::move(other);
  }
  const Roles roles = roles_of(problem);
  Json dtypes = object_with_room(roles.size());
  Json strides = object_with_room(roles.size());
  Json offsets = object_with_room(roles.size());
  for (const Role role : roles) {
    const std::string name = tensor_name(problem, role);
    if (has_own_dtype(role)) dtypes[name] = name_of(dtype_of(problem, role));
    strides[name] = strides_of(problem, role);
    offsets[name] = problem.storage[role].offset;
  }
  object["dtype"] = std::move(dtypes);
  object["strides"] = std::move(strides);
  object["offset"] = std::move(offsets);
  object["as_written"] = std::move(as_written);
  return object;
}

std::string suite_line(const Case& problem) {
  Json object = case_to_json(problem);
  for (const CaseKey& key : family_of(problem.op).keys()) {
    if (key.is_default(problem)) object.erase(std::string(key.name));
  }
  bool has_offset = false;
  for (const Role role : roles_of(problem)) {
    if (problem.storage[role].strides.empty()) object["strides"].erase(tensor_name(problem, role));
    has_offset |= problem.storage[role].offset != 0;
  }
  if (object["strides"].empty()) object.erase("strides");
  if (!has_offset) object.erase("offset");
  if (const std::optional<DType> dtype = common_dtype(problem)) object["dtype"] = name_of(*dtype);
  const Json as_written = object["as_written"];
  object.update(as_written);
  object.erase("as_written");
  return to_text(object);
}

std::string case_identity(const Case& problem) {
  // Not the canonical case, whose names and default strides would take most of the time of a large import.
  Json values = Json::array({problem.op});
  for (const CaseKey& key : family_of(problem.op).keys()) {
    values.push_back(key.is_default(problem) ? Json() : key.write(problem));
  }
  for (const Role role : roles_of(problem)) {
    values.push_back(dtype_of(problem, role));
    values.push_back(problem.storage[role].offset);
    values.push_back(problem.storage[role].strides);
  }
  return to_text(values);
}

}  // namespace kerncheck
