#include "ops/geometry.hpp"
#include "properties/edit/case_edit.hpp"
#include "properties/generate/draw.hpp"

namespace kerncheck {
namespace {

/// The first factor, the second, and the output. An FFT has no second.
using DTypes = std::array<DType, 3>;

DType any_dtype(Dice& dice) { return static_cast<DType>(dice.between(0, names_of(DType{}).size() - 1)); }

DTypes wished_conv_dtypes(Chooser& choose) {
  using enum DType;
  const auto uniform = [](DType dtype) { return DTypes{dtype, dtype, dtype}; };
  switch (choose.recipe.level<TypeLevel>(Factor::types)) {
    case TypeLevel::f32: return uniform(f32);
    case TypeLevel::f64: return uniform(f64);
    case TypeLevel::f16: return uniform(f16);
    case TypeLevel::c64: return uniform(c64);
    case TypeLevel::c128: return uniform(c128);
    case TypeLevel::bf16: return uniform(bf16);
    case TypeLevel::c32: return uniform(c32);
    case TypeLevel::i8: return uniform(i8);
    case TypeLevel::quantized: return {choose.one_of({u8, i8}), i8, choose.one_of({i32, i32, f32, i8, u8})};
    case TypeLevel::widening: {
      const DType narrow = choose.one_of({f16, bf16});
      return {choose.percent(75) ? narrow : u8, narrow, f32};
    }
    case TypeLevel::real_by_complex: {
      const DType complex = choose.one_of({c64, c64, c128});
      const DType real = real_type(complex);
      return choose.one_of<DTypes>({{real, complex, complex},
                                    {complex, real, complex},
                                    {real, complex, complex},
                                    {complex, real, complex},
                                    {real, real, complex}});
    }
    default: {
      DTypes types{any_dtype(choose), any_dtype(choose), any_dtype(choose)};
      if (is_complex(types[0]) || is_complex(types[1])) types[2] = with_precision(c64, types[2]);
      return types;
    }
  }
}

DTypes wished_fft_dtypes(Chooser& choose) {
  const auto level = choose.recipe.level<TypeLevel>(Factor::types);
  DType in = level == TypeLevel::f64 ? DType::f64 : DType::f32;
  if (level == TypeLevel::f16) in = DType::f16;
  DType out = in;
  if (level == TypeLevel::mixed) {
    in = any_dtype(choose);
    out = choose.one_of({DType::f16, DType::bf16, DType::f32, DType::f32, DType::f64, DType::f64});
  }
  const Op op = choose.order.op;
  return {with_precision(op == Op::fft_r2c ? DType::f32 : DType::c64, in), DType::f32,
          with_precision(op == Op::fft_c2r ? DType::f32 : DType::c64, out)};
}

void assign_dtypes(Case& problem, const DTypes& types) {
  const auto [first, second] = factor_roles(problem.op);
  problem.storage[first].dtype = types[0];
  problem.storage[second].dtype = types[1];
  problem.storage[output_role(problem.op)].dtype = types[2];
}

bool suits_op(const DTypes& types, Op op) {
  if (is_conv(op)) return is_complex(types[2]) || (!is_complex(types[0]) && !is_complex(types[1]));
  return types[1] == DType::f32 && is_complex(types[0]) == (op != Op::fft_r2c) &&
         is_complex(types[2]) == (op != Op::fft_c2r);
}

bool are_dtypes_permitted(const Chooser& choose, const Case& problem) {
  const auto permits = [&](Attribute attribute, Role role) {
    return !applies_to(attribute, problem.op) ||
           choose.permits(attribute, static_cast<double>(dtype_of(problem, role)));
  };
  const std::optional<DType> common = common_dtype(problem);
  return choose.permits(Attribute::dtype, common ? static_cast<double>(*common) : mixed_dtype) &&
         permits(Attribute::x_dtype, Role::x) && permits(Attribute::w_dtype, Role::w) &&
         permits(Attribute::y_dtype, Role::y);
}

}  // namespace

void draw_dtypes(Chooser& choose, Case& problem) {
  if (const Case* leader = choose.order.leader) {
    for (const Role role : {Role::x, Role::w, Role::y}) problem.storage[role].dtype = dtype_of(*leader, role);
    return;
  }
  const DTypes wish = is_conv(problem.op) ? wished_conv_dtypes(choose) : wished_fft_dtypes(choose);
  assign_dtypes(problem, wish);
  if (are_dtypes_permitted(choose, problem)) return;

  std::vector<DTypes> uniform;
  std::vector<DTypes> mixed;
  for (const DType first : all_of_enum<DType>()) {
    for (const DType second : all_of_enum<DType>()) {
      for (const DType output : all_of_enum<DType>()) {
        const DTypes types{first, second, output};
        if (!suits_op(types, problem.op)) continue;
        assign_dtypes(problem, types);
        if (are_dtypes_permitted(choose, problem)) (common_dtype(problem) ? uniform : mixed).push_back(types);
      }
    }
  }
  const std::vector<DTypes>& choices = mixed.empty() || (!uniform.empty() && choose.percent(70)) ? uniform : mixed;
  assign_dtypes(problem, choices.empty() ? wish : choose.one_of(choices));
}

}  // namespace kerncheck
