#include "properties/generate/chooser.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/geometry.hpp"
#include "ops/validate.hpp"

namespace kerncheck {

std::optional<double> Chooser::kept_value(Attribute attribute, size_t position) const {
  if (request.leader == nullptr) return std::nullopt;
  if (attribute != Attribute::rank && std::ranges::count(request.kept, attribute) == 0) return std::nullopt;
  const Numbers values = values_of(attribute, *request.leader);
  return position < values.size() ? std::optional(values[position]) : std::nullopt;
}

bool Chooser::permits(Attribute attribute, double value, size_t position) const {
  if (request.leader != nullptr) {
    if (const std::optional<double> kept = kept_value(attribute, position)) return *kept == value;
  }
  return request.region->permits(attribute, value, request.op);
}

int64_t Chooser::integer(Attribute attribute, int64_t wish, int64_t lowest, size_t position, const Filter& also) {
  if (request.leader != nullptr) {
    if (const std::optional<double> kept = kept_value(attribute, position)) return static_cast<int64_t>(*kept);
  }
  const auto fits = [&](int64_t value) {
    return permits(attribute, static_cast<double>(value)) && (!also || also(value));
  };
  if (fits(wish)) return wish;

  Dims candidates{wish * 2, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(1, wish))))};
  Dims anchors{lowest, wish};
  int64_t step = 1;
  bool is_listed = false;
  for (const Constraint& constraint : request.region->constraints) {
    if (constraint.attribute != attribute) continue;
    if (constraint.modulus != 0) step = std::lcm(step, constraint.modulus);
    is_listed |= constraint.relation == Relation::equal && constraint.modulus == 0;
    for (const double value : constraint.values) anchors.push_back(static_cast<int64_t>(value));
  }
  constexpr int64_t reach = 8;
  for (const int64_t anchor : anchors) {
    for (int64_t i = -reach; i <= reach; ++i)
      candidates.insert(candidates.end(), {anchor + i, (anchor / step + i) * step});
  }
  erase_if(candidates, [&](int64_t value) { return value < lowest || !fits(value); });
  if (candidates.empty()) return wish;
  std::ranges::sort(candidates, {}, [&](int64_t value) { return std::pair(std::abs(value - wish), value); });
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
  // Listed values all get their turn. Within a range the nearest few do, which keeps the case about as large.
  if (!is_listed) candidates.resize(std::min<size_t>(candidates.size(), 3));
  return one_of(candidates);
}

Scalar Chooser::scalar(Attribute attribute, Scalar wish) {
  if (permits(attribute, wish.imag() == 0 ? wish.real() : NAN)) return wish;
  std::vector<double> candidates{0, 1, 2, -1, 0.5, -2};
  for (const Constraint& constraint : request.region->constraints) {
    if (constraint.attribute != attribute) continue;
    for (const double value : constraint.values) candidates.insert(candidates.end(), {value - 1, value, value + 1});
  }
  std::erase_if(candidates, [&](double value) { return !permits(attribute, value); });
  return candidates.empty() ? wish : one_of(candidates);
}

int64_t Chooser::name_index(Attribute attribute, int64_t wish) {
  if (permits(attribute, static_cast<double>(wish))) return wish;
  Dims candidates = all_axes(value_names(attribute).size());
  erase_if(candidates, [&](int64_t value) { return !permits(attribute, static_cast<double>(value)); });
  return candidates.empty() ? wish : one_of(candidates);
}

int64_t Chooser::size_at(SizeLevel level, int64_t small) {
  if (level == SizeLevel::small) return percent(22) ? 1 : between(1, small);
  if (level == SizeLevel::round) return one_of({8, 8, 16, 16, 24, 32, 32, 64});
  // Just under, on and past the widths of vectors and tiles.
  const int64_t width = one_of({4, 8, 8, 8, 12, 16, 16, 16, 32, 32, 48, 64, 128, 256});
  return width + one_of({-1, -1, 0, 1, 1, 1, 2, 3});
}

int64_t Chooser::real_size_at(SizeLevel level, int64_t real) {
  constexpr int64_t lanes = 16;
  if (level == SizeLevel::round) return (real + lanes - 1) / lanes * lanes;
  return level == SizeLevel::edge && real >= lanes / 2 ? real + one_of({1, 1, 2, 3, 4, 7}) : real;
}

void trim_sizes(std::span<const WishedSize> sizes, int64_t usual, int64_t spare, int64_t most) {
  const auto product = [&](bool only_those_that_matter) {
    double total = 1;
    for (const WishedSize& size : sizes)
      total *= size.matters || !only_those_that_matter ? static_cast<double>(*size.value) : 1;
    return total;
  };
  const auto trim_to = [&](double limit, bool spares_those_that_matter) {
    const auto trimmable = [&](const WishedSize& size) {
      return size.matters && spares_those_that_matter ? 1 : *size.value;
    };
    while (product(false) > limit) {
      const WishedSize& largest = *std::ranges::max_element(sizes, {}, trimmable);
      if (trimmable(largest) == 1) return;
      *largest.value = *largest.value > 8 ? *largest.value / 2 : *largest.value - 1;
    }
  };
  trim_to(std::min<double>(most, std::max<double>(usual, product(true) * static_cast<double>(spare))), true);
  trim_to(static_cast<double>(most), false);
}

double most_elements_but_for_empty_axes(const Case& problem) {
  double most = 1;
  for (const Role role : roles_of(problem)) most = std::max(most, elements_but_for_empty_axes(shape_of(problem, role)));
  return most;
}

}  // namespace kerncheck
