#include "ops/attribute.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "ops/field_rows.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

template <auto Read>
Numbers of_each_tensor(const Case& problem) {
  return each_number(roles_of(problem), [&](Role role) { return Read(problem, role); });
}

template <bool (*Holds)(const Case&, Role), bool Answer = true>
Numbers of_some_tensor(const Case& problem) {
  return one_number(std::ranges::any_of(roles_of(problem), [&](Role role) { return Holds(problem, role); }) == Answer);
}

int64_t tensor_offset(const Case& problem, Role role) { return problem.storage[role].offset; }
bool is_empty_tensor(const Case& problem, Role role) { return elements_in(problem, role) == 0; }
bool has_own_strides(const Case& problem, Role role) { return !problem.storage[role].strides.empty(); }

bool is_broadcast_tensor(const Case& problem, Role role) {
  return has_own_strides(problem, role) && is_broadcast(shape_of(problem, role), problem.storage[role].strides);
}

Numbers get_dtype(const Case& problem) {
  const std::optional<DType> common = common_dtype(problem);
  return common ? one_number(*common) : Numbers{mixed_dtype};
}

constexpr auto dtype_names = std::apply([](auto... names) { return name_list(names..., "mixed"); }, names_in<DType>);

constexpr auto common_attributes = std::to_array<AttributeRow>({
    {Attribute::op, [](const Case& c) { return one_number(c.op); }, nullptr, names_in<Op>},
    {Attribute::dtype, get_dtype, nullptr, dtype_names, "dtype=f32", "x_dtype,w_dtype,y_dtype"},
    dtype_attribute<Role::x>(Attribute::x_dtype),
    dtype_attribute<Role::y>(Attribute::y_dtype),
    {Attribute::elements, of_each_tensor<elements_in>},
    {Attribute::operations, [](const Case& c) { return one_number(operation_count(c)); }},
    {Attribute::empty, of_some_tensor<is_empty_tensor>, nullptr, names_in<bool>, "empty=false"},
    {Attribute::contiguous, of_some_tensor<has_own_strides, false>, nullptr, names_in<bool>, "contiguous=true"},
    {Attribute::broadcast, of_some_tensor<is_broadcast_tensor>, nullptr, names_in<bool>, {}, {}, true},
    {Attribute::offset,
     of_each_tensor<tensor_offset>,
     [](Case& c, size_t position, double offset) { return set_offset(c, roles_of(c)[position], offset); },
     {},
     "offset=0"},
});

struct AttributeIndex {
  AttributeIndex() {
    for (const FamilyId id : all_of_enum<FamilyId>()) {
      for (const auto table : {std::span<const AttributeRow>(common_attributes), family_of(id).attributes()}) {
        for (const AttributeRow& row : table) {
          by_family[static_cast<size_t>(id)][static_cast<size_t>(row.attribute)] = &row;
          if (std::ranges::count(first, row.attribute, &AttributeRow::attribute) == 0) first.push_back(&row);
        }
      }
    }
  }

  std::array<std::array<const AttributeRow*, enum_size<Attribute>()>, enum_size<FamilyId>()> by_family{};
  std::vector<const AttributeRow*> first;
};
static_assert(enum_size<Attribute>() == names_of(Attribute{}).size(), "each attribute needs a name");

const AttributeIndex& attribute_index() {
  static const AttributeIndex index;
  return index;
}

const AttributeRow* row_for(Attribute attribute, Op op) {
  return attribute_index().by_family[static_cast<size_t>(family_id(op))][static_cast<size_t>(attribute)];
}

}  // namespace

const std::vector<const AttributeRow*>& attribute_rows() { return attribute_index().first; }

bool applies_to(Attribute attribute, Op op) { return row_for(attribute, op) != nullptr; }

bool can_set(Attribute attribute, Op op) { return applies_to(attribute, op) && row_for(attribute, op)->set != nullptr; }

bool is_of_strides(Attribute attribute, Op op) {
  return applies_to(attribute, op) && row_for(attribute, op)->is_of_strides;
}

Numbers values_of(Attribute attribute, const Case& problem) {
  const AttributeRow* row = row_for(attribute, problem.op);
  return row != nullptr ? row->get(problem) : Numbers{};
}

bool set_value(Attribute attribute, Case& problem, size_t position, double value) {
  const AttributeRow* row = row_for(attribute, problem.op);
  return row != nullptr && row->set != nullptr && row->set(problem, position, value);
}

std::span<const std::string_view> value_names(Attribute attribute) {
  for (const auto& rows : attribute_index().by_family) {
    if (const AttributeRow* row = rows[static_cast<size_t>(attribute)]) return row->value_names;
  }
  return {};
}

Numbers signature_of(const Case& problem, const std::vector<Attribute>& attributes) {
  Numbers signature;
  const auto add = [&](Attribute attribute) {
    // NaN would make a signature differ from itself.
    for (const double value : values_of(attribute, problem)) signature.push_back(std::isnan(value) ? HUGE_VAL : value);
  };
  for (const Attribute attribute :
       {Attribute::op, Attribute::rank, Attribute::x_dtype, Attribute::w_dtype, Attribute::y_dtype}) {
    add(attribute);
  }
  std::ranges::for_each(attributes, add);
  return signature;
}

}  // namespace kerncheck
