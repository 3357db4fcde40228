#include "ops/algorithm.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ops/geometry.hpp"

namespace kerncheck {

DType accumulator_of(const Algorithm& algorithm, const Case& problem) {
  if (algorithm.accumulator) return *algorithm.accumulator;
  const auto is_64_bit = [&](Role role) { return real_type(dtype_of(problem, role)) == DType::f64; };
  return std::ranges::all_of(roles_of(problem), is_64_bit) ? DType::f64 : DType::f32;
}

Algorithm algorithm_from_json(const Json& object, Algorithm base) {
  check_keys(object, "an algorithm",
             name_list("name", "accumulator", "input_rounding", "truncates", "deterministic", "class"));
  if (const Json* v = find_key(object, "name")) base.name = read_string(*v, "name");
  if (const Json* v = find_key(object, "accumulator")) {
    base.accumulator = real_type(read_name<DType>(*v, "accumulator"));
    if (size_of(*base.accumulator) == 1) reject_value("accumulator", "f16, bf16, f32, f64 or i32", *v);
  }
  if (const Json* v = find_key(object, "input_rounding")) {
    base.input_rounding = read_name<InputRounding>(*v, "input_rounding");
  }
  if (const Json* v = find_key(object, "truncates")) base.truncates = read_bool(*v, "truncates");
  if (const Json* v = find_key(object, "deterministic")) base.deterministic = read_bool(*v, "deterministic");
  if (const Json* v = find_key(object, "class")) base.kind = read_name<AlgorithmClass>(*v, "class");
  return base;
}

Json algorithm_to_json(const Algorithm& algorithm) {
  Json object{{"name", algorithm.name}};
  if (algorithm.accumulator) object["accumulator"] = name_of(*algorithm.accumulator);
  object["input_rounding"] = name_of(algorithm.input_rounding);
  object["truncates"] = algorithm.truncates;
  object["deterministic"] = algorithm.deterministic;
  object["class"] = name_of(algorithm.kind);
  return object;
}

}  // namespace kerncheck
